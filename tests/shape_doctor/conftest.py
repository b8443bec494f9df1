import logging

import pytest


@pytest.fixture(autouse=True)
def no_rule_breaks(caplog):
    """The doctor swallows its own errors to protect the learner's program. Tests must see them."""
    caplog.set_level(logging.DEBUG, "course.shape_doctor")
    yield
    broken = [record for record in caplog.get_records("call") if "doctor" in record.name]
    assert not broken, logging.Formatter().format(broken[0])
