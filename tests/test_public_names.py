"""What is listed here must keep working in every later release."""

import subprocess
import sys
from importlib import import_module

import pytest

PUBLIC = {
    "afterword": "AfterwordError AlreadyCalled AnswerTimeout App BrowserTool Budget ConnectionFailed EndedRun "
    "Failure File InvalidArguments Job Publisher Refused Relayed Run RunObject StreamError Tool "
    "ToolCall ToolResult UpstreamError current_call http_client ",
    "afterword.client": "Client Refused Session connect",
    "afterword.testing": "run_agent",
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_module_exports_exactly_these_names(name):
    module = import_module(name)
    assert sorted(module.__all__) == PUBLIC[name].split()
    assert all(getattr(module, each) for each in module.__all__)


def test_the_client_loads_without_the_server():
    check = "import sys, afterword.client; sys.exit('redis' in sys.modules or 'aiohttp' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
