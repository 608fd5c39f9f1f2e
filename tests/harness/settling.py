"""
A starved thread's one stack counts many times, so any fixed number of samples can have any share.
A test waits for the share instead, which a real fault keeps out of reach.
"""


def settles(good, among, at_least, samples):
    """A condition for Recorder.wait_until(): enough of those that `among` accepts are `good`."""
    return lambda profile: (profile.count(among) >= samples and
                            profile.share("samples", good, among) >= at_least)
