use std::fmt::Debug;

use chain_core::{Chain, Counts, Distribution, RateMatrix, States, TransitionMatrix};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json, to_value};

use crate::random_chain;

fn round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) -> T {
    let read = from_value(to_value(value).unwrap()).unwrap();
    assert_eq!(*value, read);
    read
}

fn weather() -> Value {
    json!({
        "weights": {"dense": {"size": 2, "values": [0.5, 0.5, 0.25, 0.75]}},
        "states": {"named": ["sun", "rain"]},
    })
}

#[test]
fn values_come_back_the_same() {
    let chain = TransitionMatrix::from_rows([[0.5, 0.5], [0.25, 0.75]]).unwrap();
    assert_eq!(to_value(round_trip(&chain.named(["sun", "rain"]).unwrap())).unwrap(), weather());
    assert!(round_trip(&random_chain(1, 50, 1)).weights().has_uniform_rows());
    round_trip(&RateMatrix::from_rows([[-3.0, 3.0], [0.0, 0.0]]).unwrap());
    round_trip(&Counts::of([["a", "b", "a", "a"]]).unwrap());
    round_trip(&Distribution::from_weights([1.0, 0.0, 2.0]).unwrap());
    assert_eq!(round_trip(&States::numbered_from(1, 3)).first_number(), Some(1));
}

#[test]
fn what_is_read_is_validated() {
    let sparse = |starts, targets| json!({"sparse": {"starts": starts, "targets": targets, "values": [1, 1]}});
    for (place, value, message) in [
        ("/weights/dense/values/0", json!(0.75), "the row of state 0 sums to 1.25"),
        ("/weights/dense/values/1", json!(-0.5), "negative"),
        ("/weights/dense/size", json!(3), "not square"),
        ("/weights", sparse([0, 1, 2], [0, 2]), "there is no state 2"),
        ("/weights", sparse([0, 3, 2], [0, 1]), "malformed"),
        ("/states/named/1", json!("sun"), "two states are named"),
        ("/states", json!({"numbered": {"first": 0, "len": 3}}), "3 values were given for 2"),
        ("/states", json!({"numbered": {"first": usize::MAX, "len": 2}}), "more than the limit"),
    ] {
        let mut text = weather();
        *text.pointer_mut(place).unwrap() = value;
        let refusal = from_value::<TransitionMatrix>(text).unwrap_err().to_string();
        assert!(refusal.contains(message), "{refusal}");
    }
    assert!(from_value::<Distribution>(json!([0.5, 0.6])).is_err());
}
