"""Reading the ledger back: reports, timelines, replays and calibration."""
