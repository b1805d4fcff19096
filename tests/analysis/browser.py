"""Headless Chromium, driven by its DevTools protocol through a pipe."""

import json
import os
import select
import shutil
import subprocess

import lxml.html

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_COMPLAINTS = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")


class Browser:
    """It has one tab of ours at a time."""

    def __init__(self, profile):
        command = [
            CHROMIUM,
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--remote-debugging-pipe",
            f"--user-data-dir={profile}",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
            "about:blank",
        ]
        # Chromium reads commands from descriptor 3, and answers on 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self._process = subprocess.Popen([*shell, *command], **pipes)
        self._unread, self._events, self._count = b"", [], 0
        self._tab, self._session = None, {}

    def quit(self):
        self._session = {}
        with self._process:
            self.send("Browser.close")

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], 120)[0], "Chromium is silent"
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self._events.append(message)
        return message

    def send(self, method, **params):
        self._count += 1
        message = {"id": self._count, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._count:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, address, width=1280, before=""):
        """Close the last tab, and load the address in a new one. The script `before` runs first."""
        self._session = {}
        if self._tab:
            self.send("Target.closeTarget", targetId=self._tab)
        self._tab = self.send("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.send("Target.attachToTarget", targetId=self._tab, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **screen)
        self.send("Page.addScriptToEvaluateOnNewDocument", source=before)
        self._events.clear()
        self.send("Page.navigate", url=address)
        self.evaluate("new Promise(r => document.readyState == 'complete' ? r() : onload = r)")
        return self.page()

    def evaluate(self, script):
        reply = self.send(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, expression):
        """Evaluate the expression for each element `e` that the selector finds."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})"
        )

    def press_enter(self):
        key = {"key": "Enter", "windowsVirtualKeyCode": 13}
        self.send("Input.dispatchKeyEvent", type="keyDown", text="\r", **key)
        self.send("Input.dispatchKeyEvent", type="keyUp", **key)

    def press_shift_tab(self):
        key = {"key": "Tab", "windowsVirtualKeyCode": 9, "modifiers": 8}
        for kind in ("keyDown", "keyUp"):
            self.send("Input.dispatchKeyEvent", type=kind, **key)

    def page(self):
        """Return the document as it is now. It has had no error, and has asked for nothing."""
        self.evaluate("new Promise(r => requestAnimationFrame(() => setTimeout(r)))")
        text = self.evaluate("document.documentElement.outerHTML")
        methods = [event["method"] for event in self._events]
        assert not [event for event in self._events if event["method"] in _COMPLAINTS]
        assert methods.count("Network.requestWillBeSent") == 1
        return lxml.html.fromstring(text)
