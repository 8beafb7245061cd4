"""Two browsers behind the few calls that the report's tests need."""

import shutil
import time

import pytest


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(
        f"{names[0]} is not on the PATH"
    )


class Browser:
    """`faults` gathers errors, console messages and, in Chromium, requests to the network."""

    def open(self, path, width=1280, dark=False):
        self.load(path.as_uri(), width, dark)
        self.until("document.body.classList.contains('ready')")

    def __call__(self, expression):
        """Its value. `$` and `$$` select elements, and `part` a section by its title."""
        return self.evaluate(
            """(() => {
            const $$ = (selector, box = document) => [...box.querySelectorAll(selector)];
            const $ = (selector, box) => $$(selector, box)[0];
            const part = title => $$('section').find(s => $('h2', s).textContent.includes(title));
            const look = box => $$('canvas', box).map(canvas => canvas.toDataURL()).join();
            const slide = (box, to) => {
                Object.assign($('input', box), {value: to}).dispatchEvent(new Event('input'));
            };
            return """
            + expression
            + "})()"
        )

    def section(self, title):
        """Its selector."""
        return "#" + self(f"part({title!r}).id")

    def until(self, expression):
        end = time.monotonic() + 60
        while not self(expression):
            assert time.monotonic() < end, expression
            time.sleep(0.03)


class Chromium(Browser):
    def __init__(self):
        from playwright.sync_api import sync_playwright

        path, self.faults = program("chromium", "chromium-browser"), []
        self.playwright = sync_playwright().start()
        quiet = ["--disable-background-networking", "--disable-component-update"]
        self.page = self.playwright.chromium.launch(executable_path=path, args=quiet).new_page()
        self.page.on("console", lambda message: self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on(
            "request",
            lambda each: each.url.startswith(("file:", "data:")) or self.faults.append(each.url),
        )
        self.evaluate, self.close = self.page.evaluate, self.playwright.stop

    def load(self, address, width, dark):
        self.page.goto("about:blank")
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.emulate_media(color_scheme="dark" if dark else "light")
        self.page.goto(address)

    def click(self, selector):
        self.page.locator(selector).first.click()

    def hover(self, selector):
        self.page.locator(selector).first.hover()

    def press(self, key):
        self.page.keyboard.press(key)


class Firefox(Browser):
    """Its color scheme is fixed at its start, so there is one for each."""

    def __init__(self):
        self.binary, self.gecko = program("firefox", "firefox-esr"), program("geckodriver")
        self.faults, self.drivers = [], {}

    def load(self, address, width, dark):
        self.driver = self.drivers[dark] = self.drivers.get(dark) or self.start(dark)
        self.driver.get("about:blank")
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport={"width": width, "height": 800}
        )
        self.driver.get(address)

    def start(self, dark):
        from selenium import webdriver

        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = self.binary, True
        options.add_argument("--headless")
        options.set_preference("layout.css.prefers-color-scheme.content-override", int(not dark))
        options.set_preference("network.dns.disabled", True)
        options.set_preference("devtools.jsonview.enabled", False)
        driver = webdriver.Firefox(options, webdriver.FirefoxService(self.gecko))
        driver.script.add_javascript_error_handler(self.faults.append)
        driver.script.add_console_message_handler(self.faults.append)
        return driver

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def find(self, selector):
        self(f"$({selector!r}).scrollIntoView({{block: 'center'}})")
        return self.driver.find_element("css selector", selector)

    def click(self, selector):
        self.find(selector).click()

    def hover(self, selector):
        from selenium.webdriver import ActionChains

        ActionChains(self.driver).move_to_element(self.find(selector)).perform()

    def press(self, key):
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.driver).send_keys(getattr(Keys, key.upper())).perform()

    def close(self):
        for driver in self.drivers.values():
            driver.quit()
