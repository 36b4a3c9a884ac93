from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, Field, HttpUrl, PastDatetime, ValidationError, computed_field, field_validator

from toolcrib import tool


class Book(BaseModel):
    kind: Literal["book"]
    price: Decimal = Field(gt=0, alias="unitPrice")
    page: HttpUrl | None = None


class Box(BaseModel):
    kind: Literal["box"]
    contents: list["Line"]


Line = Annotated[Book | Box, Field(discriminator="kind")]


class Order(BaseModel):
    due: date
    lines: list[Line]

    @field_validator("due")
    @classmethod
    def _on_a_weekday(cls, due: date) -> date:
        if due.weekday() > 4:
            raise ValueError("it is on a weekend")
        return due


class Receipt(BaseModel):
    order: Order
    copies: int

    @computed_field
    def year(self) -> int:
        return self.order.due.year


@tool(output_schema=Receipt)
def place(order: Order, copies: int = Field(3, ge=1, description="How many.")) -> Receipt:
    """Places an order."""
    return Receipt(order=order, copies=copies)


def parse(text: str) -> Book:
    """Reads a book from JSON."""
    return Book.model_validate_json(text)


class Payment(BaseModel):
    id: UUID
    placed: PastDatetime
    price: Decimal = Field(gt=0)
    code: str = Field(pattern=r"^[A-Z]{2}\d+$")
    shop: HttpUrl
    wait: timedelta


def validate(text: str) -> dict:
    """Returns the payment, or the kind of each of its errors."""
    try:
        return Payment.model_validate_json(text).model_dump(mode="json")
    except ValidationError as error:
        return {problem["loc"][0]: problem["type"] for problem in error.errors()}
