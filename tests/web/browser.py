"""Headless Chromium, driven through chromedriver's WebDriver protocol."""

import base64
import json
import os
import re
import subprocess
import urllib.error
import urllib.request

from grid import eventually

BACKSPACE, TAB, ENTER, ESCAPE = "\ue003", "\ue004", "\ue007", "\ue00c"


class Browser:
    def __init__(self, folder):
        log = folder / "chromedriver.log"
        with log.open("w") as output:
            self.driver = subprocess.Popen(["chromedriver", "--port=0"], stdout=output, stderr=output)
        started = eventually(lambda: re.search(r"successfully on port (\d+)", log.read_text()), "chromedriver")
        self.url = f"http://127.0.0.1:{started[1]}/session"
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        flags = [
            "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server",
            "--disable-background-networking", "--disable-component-update", "--disable-sync",
            "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={folder / 'profile'}",
        ] + (["--no-sandbox"] if os.geteuid() == 0 else [])
        wishes = {"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}}
        try:
            self.url += "/" + self.send("", {"capabilities": {"alwaysMatch": wishes}})["sessionId"]
        except BaseException:
            self.driver.terminate()
            raise

    def close(self):
        try:
            self.send("", method="DELETE")
        finally:
            self.driver.terminate()
            self.driver.wait()

    def send(self, path, body=None, method=None):
        data = None if body is None else json.dumps(body).encode()
        try:
            with self.opener.open(urllib.request.Request(self.url + path, data, method=method)) as reply:
                return json.load(reply)["value"]
        except urllib.error.HTTPError as error:
            raise AssertionError(json.load(error)["value"]["message"]) from None

    def visit(self, url):
        self.send("/url", {"url": url})

    def run(self, script, *arguments):
        return self.send("/execute/sync", {"script": script, "args": arguments})

    def text(self, selector):
        return self.run("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def await_text(self, selector, text):
        eventually(lambda: text in self.text(selector), f"{text!r} in {selector}")

    def act(self, selector, action, body):
        (handle,) = self.send("/element", {"using": "css selector", "value": selector}).values()
        self.send(f"/element/{handle}/{action}", body)

    def click(self, selector):
        self.act(selector, "click", {})

    def type(self, selector, text):
        self.act(selector, "value", {"text": text})

    def press(self, keys):
        """Types wherever the focus is."""
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.send("/actions", {"actions": [{"type": "key", "id": "keyboard", "actions": strokes}]})

    def emulate(self, width, height, scheme, density=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": density, "mobile": width < 600}
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.send("/goog/cdp/execute", {"cmd": "Emulation.setDeviceMetricsOverride", "params": metrics})
        self.send("/goog/cdp/execute", {"cmd": "Emulation.setEmulatedMedia", "params": media})

    def screenshot(self):
        return base64.b64decode(self.send("/screenshot"))

    def errors(self):
        return [entry["message"] for entry in self.send("/se/log", {"type": "browser"})]
