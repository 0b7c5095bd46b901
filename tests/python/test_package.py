import pytest

import vitrail


def test_describes_the_host():
    assert "workers  3 " in vitrail.describe_host(threads=3)


def test_wrong_input_is_a_value_error_that_names_the_cause():
    with pytest.raises(vitrail.UserError, match=r"threads.*-1") as raised:
        vitrail.describe_host(threads=-1)
    assert isinstance(raised.value, ValueError)
