//! The compiled shader, and the values that both of its forms are given.

use bytemuck::{Pod, Zeroable};
use chain_mcmc::Fugacity;
use wgpu::{BufferBindingType, BufferUsages};

use crate::tiling::{Tile, Tiling, mask};
use crate::{Gpu, Result, resident, streamed};

/// The threads of a workgroup.
pub(crate) const THREADS: usize = 256;
const MAX_DIGITS: usize = 1074;

/// One form of the shader.
pub(crate) struct Source {
    text: &'static str,
    entry_points: &'static [&'static str],
    /// For each binding of a lattice, whether it is only read.
    read_only: &'static [bool],
    immediate_bytes: usize,
}

pub(crate) const RESIDENT: Source = Source {
    text: include_str!("shaders/resident.wgsl"),
    entry_points: &["sweep"],
    read_only: &[false, false],
    immediate_bytes: size_of::<resident::Stay>(),
};

pub(crate) const STREAMED: Source = Source {
    text: include_str!("shaders/streamed.wgsl"),
    entry_points: &["sweep_side_0", "sweep_side_1"],
    read_only: &[false, true, true, true],
    immediate_bytes: size_of::<streamed::Half>(),
};

#[derive(Debug, Clone)]
pub(crate) struct Program {
    device: wgpu::Device,
    layouts: [wgpu::BindGroupLayout; 2],
    /// One for each entry point.
    pub pipelines: Vec<wgpu::ComputePipeline>,
}

impl Program {
    /// The bind group of the model and the results.
    pub const COMMON: u32 = 0;
    /// The bind group of the lattices.
    pub const LATTICES: u32 = 1;

    pub fn new(device: &wgpu::Device, source: Source) -> Self {
        let product = match device.features().contains(wgpu::Features::SHADER_INT64) {
            true => include_str!("shaders/product_64.wgsl"),
            false => include_str!("shaders/product_32.wgsl"),
        };
        let text = [product, include_str!("shaders/rule.wgsl"), source.text].concat();
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some("sweep"),
            source: wgpu::ShaderSource::Wgsl(text.into()),
        });
        let storage = |&read_only: &bool| BufferBindingType::Storage { read_only };
        let layouts = [
            layout(device, [BufferBindingType::Uniform, storage(&false)]),
            layout(device, source.read_only.iter().map(storage)),
        ];
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &layouts.each_ref().map(Some),
            immediate_size: source.immediate_bytes as u32,
        });
        let compile = |&entry_point| {
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(entry_point),
                layout: Some(&layout),
                module: &module,
                entry_point: Some(entry_point),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[],
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            })
        };
        let pipelines = source.entry_points.iter().map(compile).collect();
        Self { device: device.clone(), layouts, pipelines }
    }

    pub fn bind(&self, group: u32, buffers: &[&wgpu::Buffer]) -> wgpu::BindGroup {
        let entries = (0..).zip(buffers).map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        });
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.layouts[group as usize],
            entries: &entries.collect::<Vec<_>>(),
        })
    }
}

fn layout(
    device: &wgpu::Device,
    kinds: impl IntoIterator<Item = BufferBindingType>,
) -> wgpu::BindGroupLayout {
    let entries = (0..).zip(kinds).map(|(binding, ty)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
        count: None,
    });
    let entries = &entries.collect::<Vec<_>>();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
}

/// `Model` of `rule.wgsl`, up to its digits.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Model {
    last_rows: Tile,
    last_sites: [u32; 2],
    seam_row: [u32; 2],
    wraps_columns: u32,
    seam_bit: u32,
    words: u32,
    bands: u32,
    leading: u32,
    repeated: u32,
    padding: [u32; 2],
}

pub(crate) fn model_buffer(gpu: &Gpu, tiling: Tiling, fugacity: Fugacity) -> Result<wgpu::Buffer> {
    let (digits, repeated) = fugacity.coin_digits();
    let model = Model {
        last_rows: tiling.rows_in(tiling.bands - 1),
        last_sites: tiling.sites_in(tiling.words - 1),
        seam_row: tiling.seam_row(),
        wraps_columns: tiling.seam_bit().is_some().into(),
        seam_bit: tiling.seam_bit().unwrap_or(0),
        words: tiling.words as u32,
        bands: tiling.bands as u32,
        leading: digits.len() as u32,
        repeated: mask(repeated),
        padding: [0; 2],
    };
    let digits: Vec<Tile> = digits.into_iter().map(|digit| [mask(digit); 4]).collect();
    let bytes = [bytemuck::bytes_of(&model), bytemuck::cast_slice(&digits)].concat();
    let size = size_of::<Model>() + MAX_DIGITS * size_of::<Tile>();
    let buffer = gpu.buffer(size, BufferUsages::UNIFORM | BufferUsages::COPY_DST)?;
    gpu.checked(|| gpu.queue().write_buffer(&buffer, 0, &bytes))?;
    Ok(buffer)
}

/// `Chains` of `rule.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Chains {
    pub seed: u64,
    pub sweep: u64,
    pub first: u32,
    pub count: u32,
    pub record: u32,
    pub counting: u32,
}
