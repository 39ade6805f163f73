import sys
from pathlib import Path

import pytest

# The standard library's `numbers` shadows this directory, so its modules are not importable via tests/.
sys.path.append(str(Path(__file__).parent))
pytest.register_assert_rewrite("printed")
