"""The part of the SDK that runs only in a component. Start at `entry`."""
