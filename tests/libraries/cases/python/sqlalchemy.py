from datetime import date

from sqlalchemy import ForeignKey, create_engine, func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship


class Base(DeclarativeBase):
    pass


class Customer(Base):
    __tablename__ = "customer"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    sales: Mapped[list["Sale"]] = relationship()


class Sale(Base):
    __tablename__ = "sale"
    id: Mapped[int] = mapped_column(primary_key=True)
    customer_id: Mapped[int] = mapped_column(ForeignKey("customer.id"))
    day: Mapped[date]
    amount: Mapped[float]


def run() -> dict:
    """The ORM on SQLite in memory: relationships, a join and a broken constraint."""
    engine = create_engine("sqlite://")
    Base.metadata.create_all(engine)
    query = (
        select(Customer.name, func.sum(Sale.amount), func.max(Sale.day)).join(Sale).group_by(Customer.name)
    )
    with Session(engine) as session:
        for n, name in enumerate(["Ada", "Zoë", "Li"], start=2):
            sales = [Sale(day=date(2024, n, day), amount=n * day * 1.5) for day in range(1, n * 3)]
            session.add(Customer(name=name, sales=sales))
        session.commit()
        rows = [[name, total, day.isoformat()] for name, total, day in session.execute(query)]
        try:
            session.add(Customer(name="Ada"))
            session.commit()
        except IntegrityError as error:
            failure = str(error.orig)
    return {"sql": str(query), "rows": rows, "failure": failure}
