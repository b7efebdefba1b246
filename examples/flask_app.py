"""A Flask app that calls inventory.py: `gunicorn --chdir examples --preload --workers 2 flask_app:app`."""

from dataclasses import asdict

from flask import Flask
from flask.typing import ResponseReturnValue
from inventory import ADDRESS, Inventory, UnknownProduct

import bolt

# All of a worker's threads share the client. Each forked worker opens a connection of its own.
client = bolt.Client(ADDRESS)
client.connect()  # Optional: a wrong address then stops the app as it starts.
find = client.method(Inventory.find)
app = Flask(__name__)


@app.get("/products/<sku>")
def product(sku: str) -> ResponseReturnValue:
    try:
        return asdict(find(sku))
    except UnknownProduct as error:
        return {"detail": str(error)}, 404
    except bolt.BoltError:
        return {"detail": "The inventory is unavailable"}, 503
