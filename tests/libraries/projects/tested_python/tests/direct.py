"""A test that never reaches the sandbox."""

import unittest

import tools


class DirectTest(unittest.TestCase):
    def test_calls_the_function(self):
        self.assertEqual(tools.greet("Ada"), "Hello, Ada!")
