import subprocess

import pytest

from cluster import namespaces


def test_separate_hosts_give_the_same_figures(folder, capsys):
    if not namespaces.available():
        pytest.skip("network namespaces need root and the ip command")
    before = subprocess.check_output(["ip", "netns", "list"]).splitlines()
    flags = "--actual claims --predicted rate --target frequency --by region --intervals"
    namespaces.main([str(folder), *flags.split()])
    assert "are the same" in capsys.readouterr().out
    assert set(subprocess.check_output(["ip", "netns", "list"]).splitlines()) <= set(before)
