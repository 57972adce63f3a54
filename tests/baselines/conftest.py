from tests.comparison.suite import suite

__all__ = ["suite"]
