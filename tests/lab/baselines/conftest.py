from tests.lab.comparison.suite import suite

__all__ = ["suite"]
