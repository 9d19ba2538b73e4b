#[cfg(unix)]
pub mod checkpoints;
#[cfg(all(unix, feature = "mpi"))]
mod mpi;

use serde_json::Value;

use crate::support::Folder;

/// An answer without what differs between two runs to the same result.
fn numbers(mut answer: Value) -> Value {
    answer["notices"].take();
    for point in answer["points"].as_array_mut().unwrap() {
        point["seconds"].take();
    }
    answer
}

#[test]
fn a_point_is_the_run_with_its_seed() {
    let folder = Folder::new();
    let scan =
        folder.json("hardcore scan torus:4x4 cycle:5 --fugacity 1:2:3 --sweeps 2000 --seed 1");
    assert_eq!((&scan["seed"], &scan["converged"]), (&1.into(), &true.into()));
    let mut points = numbers(scan)["points"].take();
    assert_eq!(points.as_array().unwrap().len(), 6);
    for (index, point) in points.as_array_mut().unwrap().iter_mut().enumerate() {
        let (graph, fugacity) = (["torus:4x4", "cycle:5"][index / 3], [1.0, 1.5, 2.0][index % 3]);
        let seed = &point["seed"];
        let mut run = folder.json(&format!(
            "hardcore run {graph} --fugacity {fugacity} --sweeps 2000 --seed {seed}"
        ));
        run.as_object_mut().unwrap().remove("notices");
        (run["graph"], run["seconds"]) = (graph.into(), Value::Null);
        assert_eq!(*point, run);
    }
}

#[test]
fn a_point_that_does_not_converge_has_no_estimate_and_spoils_no_other() {
    let folder = Folder::new();
    let scan = "hardcore scan torus:32x32 --fugacity 1,3.8 --max-sweeps 1500 --seed 1";
    let answer: Value =
        serde_json::from_slice(&folder.exits(3, &format!("{scan} --json -o table.csv")).stdout)
            .unwrap();
    let [good, bad] = [0, 1].map(|index| &answer["points"][index]);
    assert!(answer["converged"] == false && good["converged"] == true && bad["converged"] == false);
    assert!(bad["density"]["mean"].is_null() && bad["order"]["binder"].is_null());
    assert!(answer["notices"][0]["message"].as_str().unwrap().contains("fugacity 3.8"));

    let table = folder.read("table.csv");
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(rows[0][8], "binder");
    assert_eq!(rows[1][8].parse::<Value>().unwrap(), good["order"]["binder"]);
    assert_eq!(rows[2][..10].join(","), "torus:32x32,1024,3.8,false,,,,,,");

    let report = String::from_utf8(folder.exits(3, &format!("{scan} -o plot.svg")).stdout).unwrap();
    assert!(report.contains("not converged") && report.contains("1 of 2 points"), "{report}");
    assert!(folder.read("plot.svg").contains("Binder ratios, where they converged"));
}

#[test]
fn the_report_leaves_out_no_point() {
    let report = Folder::new().text("hardcore scan path:1 --fugacity 1:30:30 --seed 1");
    assert_eq!(report.lines().filter(|line| line.contains('±')).count(), 30);
}

#[test]
fn what_cannot_be_scanned_is_refused_at_once() {
    let folder = Folder::new();
    let refuses =
        |rest: &str, words| folder.refuses(&format!("hardcore scan path:2 {rest}"), words);
    refuses("--fugacity 3:4:0.1", &["COUNT"]);
    refuses("--fugacity -1,2", &["-1", "at least 0"]);
    refuses("path:3 --fugacity 1:2:1e5", &["points", "100000"]);
    refuses("missing.edges --fugacity 1", &["missing.edges"]);
    refuses("torus:2000000x2000000 --fugacity 1", &["torus:2000000x2000000 at fugacity 1"]);
    refuses("--fugacity 1 --checkpoint saved --checkpoint-every 0", &["above 0"]);
    refuses("--fugacity 1 --checkpoint weather.csv", &["weather.csv", "folder"]);
}
