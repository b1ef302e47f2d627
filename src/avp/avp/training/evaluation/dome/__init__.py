"""`avp evaluate dome`: policies that choose among fixed cameras."""
