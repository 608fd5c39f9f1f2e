"""A Flask application for gunicorn. It times its own requests, to give the true shares."""
import time

from flask import Flask

app = Flask(__name__)
seconds = {"backend": 0.0, "cache": 0.0}


def slow_backend():
    time.sleep(0.040)


def quick_cache():
    time.sleep(0.012)


def timed(name, call):
    start = time.monotonic()
    call()
    seconds[name] += time.monotonic() - start


@app.route("/")
def hot_view():
    total = 0
    for number in range(60000):
        total += number * number
    timed("backend", slow_backend)
    timed("cache", quick_cache)
    return str(total)


@app.route("/share")
def share():
    return str(seconds["backend"] / (sum(seconds.values()) or 1))
