"""The record: one printed page on one certificate, for whoever must approve its use."""

from nullband.report.record.facts import ModelOnRecord, RecordFacts
from nullband.report.record.page import record_page, summary
from nullband.report.record.saving import read_prices, saving_of

__all__ = ["ModelOnRecord", "RecordFacts", "read_prices", "record_page", "saving_of", "summary"]
