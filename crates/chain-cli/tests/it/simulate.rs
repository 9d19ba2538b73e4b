use serde_json::Value;

use crate::support::{Folder, assert_close};

const THREE_PATHS: &str = "simulate weather.csv --from uniform --steps 9 --paths 3 --seed 7";

fn visited(answer: &Value) -> Vec<&str> {
    let paths = answer["paths"].as_array().unwrap().iter();
    paths.flat_map(|path| path.as_array().unwrap()).map(|state| state.as_str().unwrap()).collect()
}

#[test]
fn every_form_holds_the_same_paths() {
    let folder = Folder::new();
    let answer = folder.json(THREE_PATHS);
    let visited = visited(&answer);
    let sunny = visited.iter().filter(|&&state| state == "sunny").count();
    assert_close(&answer["frequency"]["sunny"], sunny as f64 / 30.0);
    assert_eq!(folder.json(&format!("{THREE_PATHS} --summary"))["frequency"], answer["frequency"]);

    folder.text(&format!("{THREE_PATHS} -o paths.csv --threads 3"));
    let rows = (0..30).map(|at| format!("{},{},{}\n", at / 10, at % 10, visited[at]));
    assert_eq!(
        folder.read("paths.csv"),
        "path,step,state\n".to_owned() + &rows.collect::<String>()
    );

    folder.text(&format!("{THREE_PATHS} -o paths.npy"));
    let bytes = std::fs::read(folder.path("paths.npy")).unwrap();
    let (header, indices) = bytes.split_at(bytes.len() - 30 * 4);
    assert!(String::from_utf8_lossy(header).contains("(3, 10"));
    let name = |index: &[u8; 4]| ["sunny", "rainy", "cloudy"][u32::from_ne_bytes(*index) as usize];
    assert!(indices.as_chunks().0.iter().map(name).eq(visited));
}

#[test]
fn a_drawn_seed_repeats_the_run() {
    let (folder, command) = (Folder::new(), "simulate weather.csv --from sunny --steps 100");
    let first = folder.json(command);
    assert!(first["seed"].as_u64().unwrap() < 1 << 53);
    assert_ne!(first["seed"], folder.json(command)["seed"]);
    assert_eq!(first, folder.json(&format!("{command} --seed {}", first["seed"])));
}

#[test]
fn paths_and_frequencies_are_plotted() {
    let folder = Folder::new();
    folder.text(&format!("{THREE_PATHS} -o paths.svg"));
    assert!(folder.read("paths.svg").contains("path 2"));
    folder.text(&format!("{THREE_PATHS} --summary -o shares.svg"));
    assert!(folder.read("shares.svg").contains("share of all visits"));
}

#[test]
fn too_much_is_refused_at_once() {
    let (folder, command) = (Folder::new(), "simulate weather.csv --from sunny");
    folder.refuses(&format!("{command} --steps 1e10 --json"), &["--summary"]);
    folder.refuses(&format!("{command} --steps 1e13 -o paths.npy"), &["--summary"]);
    folder.refuses(&format!("{command} --steps 9e18 --paths 9e18 --summary"), &["limit"]);
    folder.refuses("simulate '-1 1; 1 -1' --from 0 --steps 1", &["rates"]);
}
