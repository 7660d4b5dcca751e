-- Each model beside a constant and beside itself recalibrated. A gain above 0 beats the model.
select round, model, predictor, agreement, brier, gain_low, gain_high, ece, band
from baselines
order by round, model, brier;
