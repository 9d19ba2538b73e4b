use serde_json::{Value, json};

use crate::support::{Folder, assert_close};

fn unconverged(folder: &Folder, arguments: &str) -> Value {
    serde_json::from_slice(&folder.exits(3, &format!("{arguments} --json")).stdout).unwrap()
}

#[test]
fn a_run_accounts_for_its_work_and_repeats_from_its_seed() {
    let folder = Folder::new();
    let first =
        folder.json("hardcore run grid:2x2 --chains 5 --sweeps 4000 --burn-in 10 --threads 1");
    assert_eq!(first["updates"], 4 * 5 * 4010);
    let again = folder.json(&format!(
        "hardcore run grid:2x2 --chains 5 --sweeps 4000 --burn-in 10 --seed {}",
        first["seed"]
    ));
    assert_eq!((&first["density"], &first["order"]), (&again["density"], &again["order"]));
}

#[test]
fn marginals_are_keyed_by_the_names_in_the_file() {
    let folder = Folder::new().with("g.edges", "hub a\nhub b\n");
    for kernel in ["sweep", "textbook"] {
        let found =
            folder.json(&format!("hardcore run g.edges --marginals --kernel {kernel} --seed 1"));
        for (vertex, chance) in [("hub", 0.2), ("a", 0.4), ("b", 0.4)] {
            assert!((found["marginals"][vertex].as_f64().unwrap() - chance).abs() < 0.03);
        }
    }
}

#[test]
fn a_run_that_has_not_converged_gives_no_estimate() {
    let found = unconverged(
        &Folder::new(),
        "hardcore run torus:32x32 --fugacity 6 --marginals --max-sweeps 3000 --seed 1",
    );
    assert_eq!(
        [&found["density"]["mean"], &found["order"]["binder"], &found["marginals"]],
        [&Value::Null; 3]
    );
    assert_eq!(found["chain_means"].as_array().unwrap().len(), 8);
    assert_eq!(found["notices"][0]["code"], "not-converged");
}

#[test]
fn the_trace_averages_to_the_estimate() {
    let folder = Folder::new();
    let found = folder.json("hardcore run petersen --chains 2 --sweeps 1000 --seed 1 -o trace.csv");
    let trace = folder.read("trace.csv");
    assert!(trace.starts_with("chain,sweep,density\n0,129,"));
    let densities =
        trace.lines().skip(1).map(|line| line.rsplit(',').next().unwrap().parse::<f64>().unwrap());
    assert_close(&found["density"]["mean"], densities.sum::<f64>() / 2000.0);
}

/// The red, green and blue of each pixel, and the length of a line.
fn read_png(folder: &Folder, name: &str) -> (Vec<u8>, usize) {
    let file = std::io::BufReader::new(std::fs::File::open(folder.path(name)).unwrap());
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let line = reader.next_frame(&mut pixels).unwrap().line_size;
    (pixels, line)
}

#[test]
fn a_large_picture_shows_the_mean_colour_of_each_square() {
    let (folder, command) = (Folder::new(), "hardcore sample grid:4x5000 --seed 1");
    for format in ["npy", "png"] {
        folder.text(&format!("{command} -o s.{format}"));
    }
    let (npy, (pixels, _)) =
        (std::fs::read(folder.path("s.npy")).unwrap(), read_png(&folder, "s.png"));
    let bits = &npy[npy.len() - 20_000..];
    assert_eq!(pixels.len(), 3 * 5000);
    for (square, pixel) in pixels.chunks(3).enumerate() {
        let corner = square / 2500 * 10_000 + square % 2500 * 2;
        let [even, odd] = [[0, 5001], [1, 5000]].map(|[a, b]| bits[corner + a] + bits[corner + b]);
        let red = 236.0 - 118.0 * f64::from(even) - 11.5 * f64::from(odd);
        // A tint is rounded to a fifteenth.
        assert!((f64::from(pixel[0]) - red).abs() <= 236.0 / 30.0 + 0.5, "square {square}");
    }
}

#[test]
fn every_format_holds_the_same_samples() {
    let (folder, command) = (Folder::new(), "hardcore sample grid:3x4 --samples 4 --seed 1");
    let samples = folder.json(command)["samples"].take();
    let row = |sample: &Value| -> Vec<u8> {
        (0..12)
            .map(|vertex| sample.as_array().unwrap().contains(&json!(vertex.to_string())).into())
            .collect()
    };
    let bits: Vec<u8> = samples.as_array().unwrap().iter().flat_map(row).collect();
    for format in ["npy", "csv", "svg", "png"] {
        assert!(folder.json(&format!("{command} -o s.{format}")).get("samples").is_none());
    }
    assert!(std::fs::read(folder.path("s.npy")).unwrap().ends_with(&bits));
    let cells =
        folder.read("s.csv").split([',', '\n']).skip(12).flat_map(str::parse).collect::<Vec<u8>>();
    assert_eq!(cells, bits);
    assert_eq!(
        folder.read("s.svg").matches("h1v1").count(),
        bits.iter().filter(|&&bit| bit == 1).count()
    );

    let (pixels, line) = read_png(&folder, "s.png");
    for (vertex, &bit) in bits[..12].iter().enumerate() {
        let (row, column) = (vertex / 4, vertex % 4);
        let red = if bit == 0 { 236 } else { [0, 213][(row + column) % 2] };
        assert_eq!(pixels[32 * (row * line + 3 * column)], red);
    }
}

#[test]
fn names_stay_text_in_a_picture() {
    let folder = Folder::new().with("g.edges", "<b>& c\n");
    folder.text("hardcore sample g.edges -o s.svg");
    assert!(folder.read("s.svg").contains(">&lt;b&gt;&amp;<"));
}

#[test]
fn no_coalescence_gives_no_samples_and_no_file() {
    let folder = Folder::new();
    let found =
        unconverged(&folder, "hardcore sample torus:32x32 --fugacity 9 --max-sweeps 2000 -o s.npy");
    assert_eq!([&found["exact"], &found["converged"]], [false; 2]);
    assert!(!folder.path("s.npy").exists());
}

#[test]
fn the_matrix_names_states_with_vertex_zero_first() {
    let matrix = Folder::new().json("hardcore matrix star:3")["matrix"].take();
    assert_eq!(matrix.as_object().unwrap().len(), 5);
    assert_close(&matrix["100"]["100"], 5.0 / 6.0);
    assert_close(&matrix["010"]["011"], 1.0 / 6.0);
}

#[test]
fn what_cannot_be_done_is_refused() {
    let folder = Folder::new().with("loop.edges", "a b\nb b\n");
    folder.refuses("hardcore run grid:3x3 --fugacity -1", &["fugacity"]);
    folder.refuses("hardcore run loop.edges", &["loop.edges", "loop"]);
    folder.refuses("hardcore run grid:3x3 --chains 1e15", &["--chains"]);
    folder.refuses("hardcore run grid:3x3 --sweeps 9e18", &["--sweeps", "years"]);
    folder.refuses("hardcore run complete:3000000", &["memory"]);
    folder.refuses("hardcore run torus:1e8x1e8", &["limit"]);
    folder.refuses("hardcore run torus:9000x9000 -o big.svg", &[".png"]);
    folder.refuses("hardcore sample grid:3x3 --samples 1e15", &["--samples"]);
    folder.refuses("hardcore matrix grid:30x30 -o p.csv", &["grid:30x30", "configurations"]);
}

#[test]
fn mixing_is_exact_on_a_small_graph() {
    let folder = Folder::new();
    let found = folder.json("hardcore mixing grid:3x3 -o curve.csv");
    assert_eq!(
        [&found["mixing_time"], &found["states"], &found["unit"]],
        [&json!(51), &json!(63), &json!("steps")]
    );
    let curve = folder.read("curve.csv");
    let mixed = |line: &&str| {
        line.split(',').nth(1).unwrap().parse::<f64>().is_ok_and(|distance| distance <= 0.25)
    };
    assert!(curve.lines().find(mixed).unwrap().starts_with("51,"));
    // A lone vertex is drawn afresh by one sweep.
    assert!(folder.text("hardcore mixing path:1 --kernel sweep").contains("1 sweep from"));
}

#[test]
fn mixing_has_bounds_on_a_large_graph() {
    let folder = Folder::new();
    let found = folder.json("hardcore mixing torus:16x16 --kernel sweep --seed 1");
    assert_eq!(
        [&found["exact"], &found["mixing_time"], &found["confidence"]],
        [&json!(false), &Value::Null, &json!(0.99)]
    );
    let [lower, upper] = ["lower", "upper"].map(|key| found[key].as_u64().unwrap());
    assert!(lower < upper && upper <= 8 * lower);
    folder.refuses("hardcore mixing torus:16x16 -o curve.csv", &["-o", "5000"]);
    folder.refuses("hardcore mixing torus:16x16 --epsilon 0", &["epsilon"]);
}
