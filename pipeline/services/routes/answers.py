"""The kinds of answer that a URL got, as the bits of the `answers` column."""

import numpy as np

from pipeline.services.routes.model import MISSING_STATUSES

(
    NOT_LOGGED,
    OK,
    OTHER_SUCCESS,
    REDIRECT,
    UNAUTHORISED,
    FORBIDDEN,
    OTHER_REFUSAL,
    MISSING,
    CRASH,
    OUTAGE,
) = (1 << bit for bit in range(10))
SERVED, FAILED = OK | OTHER_SUCCESS, CRASH | OUTAGE

# Status 0 is a log without statuses, and 1 a request that got no answer.
BY_STATUS = np.full(1024, OTHER_REFUSAL, np.int16)
BY_STATUS[100:300], BY_STATUS[300:400], BY_STATUS[500:600] = OTHER_SUCCESS, REDIRECT, OUTAGE
BY_STATUS[[0, 1, 200, 304]] = NOT_LOGGED, OUTAGE, OK, OTHER_SUCCESS
BY_STATUS[[401, 403, 500]] = UNAUTHORISED, FORBIDDEN, CRASH
BY_STATUS[list(MISSING_STATUSES)] = MISSING
