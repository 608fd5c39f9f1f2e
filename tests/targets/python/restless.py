"""Calls and returns as fast as it can, in every way. Each line says whom it may call."""


def leaf_a(x):
    return x


def leaf_b(x, y=1, z=2):
    return x + y + z


def fails():
    raise KeyError


def numbers():
    yield leaf_a(1)  # calls leaf_a
    try:
        yield leaf_b(2)  # calls leaf_b
    except KeyError:
        yield leaf_a(3)  # calls leaf_a


def relay():
    yield from numbers()  # calls numbers


class Thing:
    def __init__(self):
        self.x = leaf_a(0)  # calls leaf_a

    def __add__(self, other):
        return leaf_b(other)  # calls leaf_b


def through_c(x):
    return max(map(leaf_a, (x, x)))  # calls leaf_a


def wide(x):
    a, b, c, d = x, x, x, x
    sorted((a, b), key=leaf_b)  # calls leaf_b
    return sorted((c, d), key=through_c)  # calls through_c


def throws():
    source = relay()  # calls relay
    next(source)  # calls relay
    next(source)  # calls relay
    source.throw(KeyError)  # calls relay
    next(source, None)  # calls relay


def main():
    print("ready", flush=True)
    while True:
        leaf_a(1)  # calls leaf_a
        wide(1)  # calls wide
        thing = Thing()  # calls __init__
        thing + 1  # calls __add__
        through_c(2)  # calls through_c
        sum(numbers())  # calls numbers
        throws()  # calls throws
        try:
            fails()  # calls fails
        except KeyError:
            leaf_b(1)  # calls leaf_b


main()  # calls main
