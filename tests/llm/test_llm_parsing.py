import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prism.llm.parsing import code_in, json_in


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Here:\n```python\nx = 1\n```\nDone.", "x = 1\n"),
        ("Here it is: ```py\r\nx = 1\r\n```", "x = 1\n"),
        ("1. Step\n   ```Python\n   if x:\n       y()\n   ```", "if x:\n    y()\n"),
        ("```bash\npip install something long\n```\ntext\n```\nx = 1\n```", "x = 1\n"),
        ("```python\nx\n```\n```python\nlonger = 2\n```", "longer = 2\n"),
        ('```python\ndef f():\n    """\n    ```\n    """\n```', 'def f():\n    """\n    ```\n    """\n'),
        ("```python\nx = (1,", None),
        ("Only prose.", None),
    ],
)
def test_code_is_found(text, code):
    assert code_in(text) == code


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('Use {braces} like so: {"a": {"b": 1}} and {"c": 2}', {"a": {"b": 1}}),
        ('Not {"this": 0} but\n```json\n{"a": 1}\n```', {"a": 1}),
        ('{"items": [{"a": 1}, {"a": ', None),
        ("[1, 2]", None),
    ],
)
def test_json_is_found(text, value):
    assert json_in(text) == value


@given(st.dictionaries(st.text(), st.text() | st.integers()), st.text(alphabet="ab .\n"))
def test_any_object_survives_any_prose(value, prose):
    assert json_in(f"{prose}\n```json\n{json.dumps(value)}\n```\n{prose}") == value
