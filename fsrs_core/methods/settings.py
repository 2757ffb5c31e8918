"""The kinds of number that a method's settings hold. `create_method` enforces them."""

from typing import Annotated

from pydantic import Field

Count = Annotated[int, Field(ge=1, le=10_000_000)]
Ways = Annotated[int, Field(ge=2, le=1000)]
Length = Annotated[int, Field(ge=0, le=10_000_000)]
"""Of a stage. 0 leaves the stage out."""
Rounds = Annotated[int, Field(ge=0, le=100)]
Size = Annotated[int, Field(ge=1, le=64)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
AtLeastOne = Annotated[float, Field(ge=1, allow_inf_nan=False)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
"""Of a loss term. 0 switches the term off."""
