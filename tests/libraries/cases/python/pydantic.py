from datetime import datetime
from decimal import Decimal
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field, HttpUrl, ValidationError, computed_field, field_validator


class Line(BaseModel):
    sku: str = Field(pattern=r"^[A-Z]{3}-\d+$")
    count: int = Field(1, ge=1)
    price: Decimal = Field(decimal_places=2)

    @field_validator("sku", mode="before")
    @classmethod
    def in_capitals(cls, sku):
        return sku.upper()


class Order(BaseModel):
    id: UUID
    placed: datetime = Field(alias="placedAt")
    shop: HttpUrl
    status: Literal["open", "paid"] = "open"
    lines: list[Line]

    @computed_field
    def total(self) -> Decimal:
        return sum(line.count * line.price for line in self.lines)


def run() -> dict:
    """Validates and serialises nested models, and gives their errors and JSON Schema."""
    order = Order.model_validate_json(
        """{"id": "12345678123456781234567812345678", "placedAt": "2040-02-29T12:00:00+05:30",
        "shop": "https://bücher.example/a b",
        "lines": [{"sku": "abc-1", "count": "9000000000", "price": 1.1}]}"""
    )
    try:
        Order(id="7", placedAt="soon", shop="ftp://x", lines=[{"sku": "x", "count": -5, "price": "1.234"}])
    except ValidationError as error:
        errors = [[item["loc"], item["type"], item["msg"]] for item in error.errors()]
    return {
        "order": order.model_dump_json(by_alias=True),
        "errors": errors,
        "schema": Order.model_json_schema(),
    }
