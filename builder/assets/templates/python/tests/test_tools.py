import unittest

import tools
from toolcrib.testing import Host


class GreetTest(unittest.TestCase):
    def test_greets_by_name(self) -> None:
        # Under `toolcrib test`, a `Host` calls the built plugin in the real sandbox.
        self.assertEqual(Host(tools).call("greet", name="Ada").message, "Hello, Ada!")
