"""Making sure that Ctrl+C is not lost."""

import _thread
import sys


def resend_lost_interrupts() -> None:
    """Raise KeyboardInterrupt again if Python drops it. It does so within a finalizer, and every import runs one."""
    report = sys.unraisablehook

    def resend(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:
            _thread.start_new_thread(_thread.interrupt_main, ())  # Raised within this hook, it would be dropped too.
        else:
            report(lost)

    sys.unraisablehook = resend
