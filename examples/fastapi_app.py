"""A FastAPI app that calls inventory.py: `uvicorn --app-dir examples fastapi_app:app`."""

from fastapi import FastAPI, HTTPException
from inventory import ADDRESS, Inventory, Product, UnknownProduct

import bolt

# It connects on first use, in the server's event loop, and closes when that loop ends.
client = bolt.AsyncClient(ADDRESS)
inventory = client.proxy(Inventory)
app = FastAPI()


@app.get("/products/{sku}")
async def product(sku: str) -> Product:
    try:
        return await inventory.find(sku)
    except UnknownProduct as error:
        raise HTTPException(404, str(error)) from None
    except bolt.BoltError:
        raise HTTPException(503, "The inventory is unavailable") from None
