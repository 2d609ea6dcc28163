class LastValue:
    def forecast(self, t, y, ahead):
        return y[-1]


def build(ctx):
    return LastValue()
