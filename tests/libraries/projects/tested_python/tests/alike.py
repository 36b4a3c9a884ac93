"""Tests that pass both natively and in the sandbox."""

import unittest

import tools
from toolcrib import Context, HostError, ToolError, http, state
from toolcrib.testing import Host


class AlikeTest(unittest.TestCase):
    def test_state_events_progress_and_logs(self):
        with Host(tools, context=Context(id="1", session="a", turn=2, metadata={"user": "ada"})) as host:
            state.plugin.update(n=10, stale=True)
            with self.assertLogs(level="WARNING") as logs:
                self.assertEqual(host.call("count").data, [1, 11])
            self.assertIn("counted", logs.output[0])
            self.assertEqual(host.events, [{"turn": 2, "user": "ada"}])
            self.assertEqual(host.progress, [(1, None, "half")])
            host.context = Context(session="b")
            self.assertEqual(host.call("count", step=2).data, [2, 13])
            host.context = Context(session="a")
            self.assertEqual((dict(state.session), dict(state.plugin)), ({"n": 1}, {"n": 13}))

    def test_a_failure_has_its_parts_and_leaves_the_state(self):
        host = Host(tools)
        with self.assertRaises(ToolError) as raised:
            host.call("count", then_fail=True)
        expected = ToolError("no more", data={"at": 1}, instruction="Stop.")
        self.assertEqual(raised.exception.output, expected.output)
        self.assertEqual(host.call("count").data, [1, 1])

    def test_every_part_of_a_result(self):
        host = Host(tools)
        output, expected = host.call("draw", user="ada"), tools.draw("ada")
        for part in ["message", "data", "instruction", "status", "client_event", "audio_url"]:
            self.assertEqual(getattr(output, part), getattr(expected, part))
        self.assertEqual((list(output.attachments), host.events), (expected.attachments, []))

    def test_the_handler_answers_requests(self):
        def answer(request):
            sent.append((request.method, request.url, request.headers["x-key"], request.json()))
            return http.Response(201, b"\xff", headers=[("x-tag", "a"), ("x-tag", "b")])

        sent = []
        data = Host(tools, http=answer).call("post", url="https://a.test/p?x=1").data
        self.assertEqual(data, [201, ["a", "b"], [255]])
        self.assertEqual(sent, [("POST", "https://a.test/p?x=1", "k", {"q": "é"})])

    def test_the_handler_can_fail_a_request(self):
        def fail(_):
            raise HostError("the line is down")

        with self.assertRaisesRegex(ToolError, "the line is down") as raised:
            Host(tools, http=fail).call("post", url="https://a.test/")
        self.assertIsInstance(raised.exception.__cause__, HostError)
