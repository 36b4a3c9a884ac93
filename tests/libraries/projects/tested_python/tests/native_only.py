"""Tests that pass natively and fail in the sandbox."""

import unittest

import tools
from toolcrib.testing import Host


class NativeOnlyTest(unittest.TestCase):
    def test_reads_a_file_that_is_not_granted(self):
        self.assertIn("NativeOnlyTest", Host(tools).call("read", path=__file__).message)

    def test_ignores_a_bound(self):
        self.assertEqual(Host(tools).call("count", step=-1).data, [-1, -1])
