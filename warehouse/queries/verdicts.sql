-- Each measurement, with its error beside its band. Rounds are never pooled.
select round, model, served_model, n, agreement, verdict, ece, band, auc, cases_missing
from verdicts
order by all;
