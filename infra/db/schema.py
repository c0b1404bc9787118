"""Every table that `models` declares."""

from sqlalchemy import MetaData
from sqlmodel import SQLModel

import models
from infra.discovery import modules_of


def schema() -> MetaData:
    list(modules_of(models, nested=True))  # a table joins the metadata when its module is imported
    return SQLModel.metadata
