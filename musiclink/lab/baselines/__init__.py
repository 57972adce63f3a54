"""The matchers that musiclink is measured against."""
