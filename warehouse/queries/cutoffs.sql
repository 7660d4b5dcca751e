-- The cutoffs that were tested. Of n votes, the lost ones are wrong for want of a label.
select round, model, side, measure, cutoff, in_words, share, n, n_right, lost_votes, target,
    reaches_target, certified
from cutoffs
order by all;
