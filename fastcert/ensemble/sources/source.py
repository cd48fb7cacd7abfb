"""All that lies between a user's files and a member's input."""

from dataclasses import replace
from pathlib import Path
from typing import Literal, Self, TypeAlias

import msgspec
import pandas as pd

from fastcert.ensemble.encoders import Encoder
from fastcert.ensemble.hashing import row_keys
from fastcert.ensemble.intake import Fault, SourceRows
from fastcert.ensemble.sources import plain
from fastcert.ensemble.sources.arrays import ArraySchema
from fastcert.ensemble.sources.folders import FolderSchema
from fastcert.ensemble.tables import Schema
from fastcert.ensemble.tables.words import listed
from fastcert.files.text import naming

AnySchema: TypeAlias = Schema | FolderSchema | ArraySchema


class Source(msgspec.Struct, frozen=True):
    """Plain data, which can be saved with a model, and reads new rows as it read the training rows."""

    schema: AnySchema
    encoder: Encoder | None = None

    @classmethod
    def of(cls, schema: AnySchema, encoder: str | None) -> Self:
        source = cls(schema)
        return source if encoder is None else cls(schema, Encoder(encoder, reads=source.raw).pinned())

    @property
    def raw(self) -> Literal["images", "text"] | None:
        """What must be turned into features before members can read it."""
        if isinstance(self.schema, Schema):
            return None if self.schema.text is None else "text"
        if isinstance(self.schema, ArraySchema):
            return None if self.schema.holds == "numbers" else self.schema.holds
        return "images"

    @property
    def regression(self) -> bool:
        return not isinstance(self.schema, FolderSchema) and self.schema.regression

    @property
    def columns(self) -> list[str]:
        """A table's columns that members read as they are. With any, `X` is a frame that starts with them."""
        schema = self.schema
        return [name for name in schema.features if name != schema.text] if isinstance(schema, Schema) else []

    def read(self, path: Path, *, progress: bool = False) -> SourceRows:
        """Trusted rows, with or without labels, as members see them. A bad row is an error."""
        rows = self.schema.read(path)
        with naming(path):
            rows = self.featurize(rows, progress=progress)
        return rows.whole()

    def featurize(self, rows: SourceRows, *, progress: bool = False) -> SourceRows:
        """Turn texts or images into features, key rows by what they held, and set aside the unreadable."""
        if self.raw is None or not len(rows):
            return rows
        raw = rows.X[self.schema.text].tolist() if isinstance(self.schema, Schema) else rows.X
        if self.encoder is not None:
            encoded = self.encoder(raw, progress=progress)
        else:
            encoded = plain.ngrams(raw) if self.raw == "text" else plain.thumbnails(raw, progress)
        X, keys = encoded.features, row_keys(rows.X) if isinstance(self.schema, Schema) else encoded.keys
        if self.columns:
            features = pd.DataFrame(X, rows.X.index).add_prefix(" ")  # No column's name starts with a space.
            X = pd.concat([rows.X[self.columns], features], axis=1)
        faults = {row: (Fault.UNREADABLE, why) for row, why in encoded.faults.items()}
        return replace(rows, X=X, content=keys).without(faults)

    def description(self) -> list[str]:
        """Sentences that say what is learnt from."""
        schema, lines = self.schema, []
        if isinstance(schema, Schema):
            lines.append(f"{schema.target!r} is predicted from {listed(schema.features)}.")
        elif isinstance(schema, FolderSchema):
            lines.append("Each image is one row, of the class that its topmost folder names.")
        if self.raw and not self.encoder:
            plainly = (
                "hashed runs of characters" if self.raw == "text" else f"{plain.SIDE} by {plain.SIDE} pixels"
            )
            lines.append(f"Members see the {self.raw} as {plainly}, with no pretrained encoder.")
        return lines
