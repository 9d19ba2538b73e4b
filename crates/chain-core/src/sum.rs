/// The sum of `values`, added pairwise: its rounding error grows with the logarithm of their
/// number, and does not depend on the processor.
#[inline]
pub fn accurate_sum(values: &[f64]) -> f64 {
    if values.len() <= 16 {
        values.iter().fold(0.0, |sum, value| sum + value)
    } else {
        pairwise(values)
    }
}

fn pairwise(values: &[f64]) -> f64 {
    if values.len() > 128 {
        let (front, back) = values.split_at((values.len() / 2).next_multiple_of(8));
        return pairwise(front) + pairwise(back);
    }
    let (groups, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for group in groups {
        for (lane, value) in lanes.iter_mut().zip(group) {
            *lane += value;
        }
    }
    lanes.iter().chain(rest).sum()
}
