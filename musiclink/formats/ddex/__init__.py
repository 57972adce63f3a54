"""DDEX's flat files: DSR usage reports and the BWARM catalogue feed."""
