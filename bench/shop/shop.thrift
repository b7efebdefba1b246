// Thrift has no decimal, date or untyped value. They travel as text and milliseconds, and stay so, which
// spares thriftpy2 the conversions that bolt makes.

struct Query {
  1: i64 id
  2: string user_id
  3: string keyword
  4: i32 page_size
}

enum Availability { IN_STOCK, SOLD_OUT, WITHDRAWN }

struct Product {
  1: i64 id
  2: string sku
  3: string title
  4: optional string remark
  5: optional i64 seller_id
  6: i32 stock
  7: string price
  8: i64 updated_at
  9: Availability availability
  10: list<string> tags
  11: map<string, string> attributes
}

struct Result {
  1: i64 query_id
  2: bool success
  3: string code
  4: optional string message
  5: Product data
}

service Shop {
  Result find(1: Query query)
}
