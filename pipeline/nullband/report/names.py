"""What a clearance is called. `status` prints it without loading the statistics."""

CLEARANCES = {"certified": "Certified", "not_yet": "Not yet", "out_of_reach": "Out of reach"}
GUIDED = (
    "This is a guided round: a model was asked first, and its scores picked which cases were "
    "labelled. Agreement and any calibration rest on the random share of the labels alone."
)
