use chain_mcmc::Summary;

/// Chains, length, autocorrelation, shift between chains, and whether to round down.
type Shape = (usize, usize, f64, f64, bool);

/// `rhat`, `ess` and `mcse` of ArviZ 0.23.4, with their default methods, on the draws below.
#[rustfmt::skip]
const ARVIZ: [(Shape, [f64; 3]); 8] = [
    ((4, 1000, 0.0, 0.0, false), [0.999907072188799, 3818.9291276826057, 0.0046002015598530415]),
    ((4, 1001, 0.9, 0.0, false), [1.0110361606767047, 251.51977257796435, 0.041711787113543466]),
    ((3, 257, -0.6, 0.0, false), [1.002901997280314, 2215.9574169842012, 0.007928845325570455]),
    ((8, 500, 0.5, 0.1, false), [1.2161797736324929, 28.812467280996323, 0.07462261822492139]),
    ((4, 400, 0.95, 0.0, true), [1.0504668704227418, 91.21982297770619, 0.08758756096736228]),
    ((2, 9, 0.3, 0.0, false), [1.421416745687036, 19.265919722494797, 0.07132380506526215]),
    ((2, 4, 0.0, 0.0, false), [0.9012144386980897, 7.224719895935548, 0.08588068798679917]),
    ((4, 100, 0.999, 0.0, false), [2.175332863612034, 5.624171007802303, 0.6016013426009112]),
];

/// An autoregression on Lehmer's generator, which is easy to repeat in Python.
fn draws((chains, length, memory, shift, round): Shape) -> Vec<Vec<f64>> {
    let mut random = 12345_u64;
    let chain = |chain: usize| {
        let mut value = 0.0;
        let draw = |_| {
            random = random * 48271 % 2_147_483_647;
            value = memory * value + (random as f64 / 2_147_483_647.0 - 0.5);
            let shifted = value + shift * chain as f64;
            if round { shifted.floor() } else { shifted }
        };
        (0..length).map(draw).collect()
    };
    (0..chains).map(chain).collect()
}

#[test]
fn figures_match_arviz() {
    for (shape, expected) in ARVIZ {
        let Summary { r_hat, ess, standard_error, .. } = Summary::of(&draws(shape));
        for (found, expected) in [r_hat, ess, standard_error].into_iter().zip(expected) {
            assert!((found / expected - 1.0).abs() < 1e-9, "{shape:?}: {found} for {expected}");
        }
    }
}

#[test]
fn chains_that_differ_only_in_spread_have_not_converged() {
    let mut chains = draws((4, 1000, 0.0, 0.0, false));
    assert!(Summary::of(&chains).has_converged());
    chains[0].iter_mut().for_each(|draw| *draw *= 3.0);
    assert!(!Summary::of(&chains).has_converged());
}

#[test]
fn degenerate_draws_give_plain_answers() {
    let constant = Summary::of(&[[0.1; 500]; 2]);
    assert_eq!((constant.mean, constant.standard_error, constant.r_hat), (0.1, 0.0, 1.0));
    assert_eq!(Summary::of(&[[0.0; 500], [1.0; 500]]).r_hat, f64::INFINITY);
    for chains in [vec![], vec![vec![1.0, 2.0, 3.0]], vec![vec![1.0, f64::NAN, 3.0, 4.0]]] {
        assert_eq!(Summary::of(&chains).ess, 0.0);
    }
}
