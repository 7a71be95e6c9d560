"""What every package stands on: errors, the kernel decorators, checked pictures and the store."""
