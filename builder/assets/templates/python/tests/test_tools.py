import unittest

import tools
from toolcrib.testing import Host


class GreetTest(unittest.TestCase):
    def test_greets_by_name(self) -> None:
        self.assertEqual(tools.greet("Ada"), "Hello, Ada!")

    def test_answers_a_model(self) -> None:
        self.assertEqual(Host(tools).call("greet", name="Ada").message, "Hello, Ada!")
