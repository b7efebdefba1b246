"""The shop's values. A number stands for the same value in every process."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from random import Random

from bench.shop.classes import Availability, Product, Query, Result

BRANDS = ["华为", "小米", "Anker", "李宁", "Philips", "海尔", "MUJI 无印良品"]
GOODS = ["无线蓝牙耳机", "USB-C 快充充电器", "不锈钢保温杯", "男士跑步鞋", "LED desk lamp", "西湖龙井茶礼盒"]
REMARKS = [None, None, "七天无理由退货，偏远地区不包邮", "Ships within 48 hours"]
TAGS = ["新品", "包邮", "限时折扣", "hot", "self-operated", "imported"]
COLOURS = ["曜石黑", "白色", "navy", "silver"]
NEW_YEAR = datetime(2024, 1, 1, tzinfo=UTC)


def query(number, page_size):
    random = Random(number)
    return Query(number, f"2088{random.randrange(10**12):012}", random.choice(GOODS), page_size)


@cache
def product(number):
    random = Random(number)
    attributes = {
        "colour": random.choice(COLOURS),
        "sold": random.randrange(100_000),
        "rating": random.randrange(30, 51) / 10,
        "freeShipping": random.random() < 0.5,
    }
    return Product(
        id=random.randrange(10**12),
        sku=f"SKU-{random.randrange(16**8):08X}",
        title=f"{random.choice(BRANDS)} {random.choice(GOODS)} X{random.randrange(1000)}",
        remark=random.choice(REMARKS),
        seller_id=random.choice([None, random.randrange(10**9)]),
        stock=random.randrange(5000),
        price=Decimal(random.randrange(100, 1_000_000)).scaleb(-2),
        updated_at=NEW_YEAR + timedelta(milliseconds=random.randrange(10**10)),
        availability=random.choice(list(Availability)),
        tags=random.sample(TAGS, random.randint(1, 3)),
        attributes=dict(random.sample(list(attributes.items()), random.randint(2, 4))),
    )


def answer(query):
    """One product if that is all that the query asks for, and otherwise a list."""
    products = [product(query.id + offset) for offset in range(query.page_size)]
    return Result(query.id, True, "SUCCESS", None, products if query.page_size > 1 else products[0])
