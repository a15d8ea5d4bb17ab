#include "present/export/rocpd_schema.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"

namespace fulcrum::present::rocpd {
namespace {

// The tools join files by position, so the columns have their order. Each table has `id` and `guid` before them.
// A column is a whole number unless it ends in $ for text, # for JSON or % for a real number.
constexpr auto table_columns = std::to_array<std::pair<const char*, const char*>>({
    {"string", "string$"},
    {"info_node", "hash machine_id$ system_name$ hostname$ release$ version$ hardware_name$ domain_name$"},
    {"info_process", "nid ppid pid init fini start end command$ environment# extdata#"},
    {"info_thread", "nid ppid pid tid name$ start end extdata#"},
    {"info_agent",
     "nid pid type$ absolute_index logical_index type_index uuid name$ model_name$ vendor_name$ product_name$ "
     "user_name$ extdata#"},
    {"info_queue", "nid pid name$ extdata#"},
    {"info_stream", "nid pid name$ extdata#"},
    {"info_pmc",
     "nid pid agent_id target_arch$ event_code instance_id name$ symbol$ description$ long_description$ component$ "
     "units$ value_type$ block$ expression$ is_constant is_derived extdata#"},
    {"info_code_object", "nid pid agent_id uri$ load_base load_size load_delta storage_type$ extdata#"},
    {"info_kernel_symbol",
     "nid pid code_object_id kernel_name$ display_name$ kernel_object kernarg_segment_size kernarg_segment_alignment "
     "group_segment_size private_segment_size sgpr_count arch_vgpr_count accum_vgpr_count extdata#"},
    {"track", "nid pid tid name_id extdata#"},
    {"event", "category_id stack_id parent_stack_id correlation_id call_stack# line_info# extdata#"},
    {"arg", "event_id position type$ name$ value$ extdata#"},
    {"pmc_event", "event_id pmc_id value% extdata#"},
    {"region", "nid pid tid start end name_id event_id extdata#"},
    {"sample", "track_id timestamp event_id extdata#"},
    {"kernel_dispatch",
     "nid pid tid agent_id kernel_id dispatch_id queue_id stream_id start end private_segment_size group_segment_size "
     "workgroup_size_x workgroup_size_y workgroup_size_z grid_size_x grid_size_y grid_size_z region_name_id event_id "
     "extdata#"},
    {"memory_copy",
     "nid pid tid start end name_id dst_agent_id dst_address src_agent_id src_address size queue_id stream_id "
     "region_name_id event_id extdata#"},
    {"memory_allocate",
     "nid pid tid agent_id type$ level$ start end address size queue_id stream_id event_id extdata#"},
});

// One file has one guid, and a process's id is its pid, so these need few joins. The tools bring views of their own.
constexpr const char* plain_views = R"(
CREATE VIEW processes AS SELECT p.nid, machine_id, system_name, hostname, release AS system_release,
    version AS system_version, p.guid, ppid, pid, init, start, "end", fini, command
    FROM rocpd_info_process p JOIN rocpd_info_node n ON n.id = p.nid;
CREATE VIEW threads AS SELECT p.nid, machine_id, system_name, hostname, system_release, system_version, p.guid, p.ppid,
    pid, tid, t.start, t."end", name FROM rocpd_info_thread t JOIN processes p USING (pid);
CREATE VIEW events AS SELECT e.id AS event_id, s.string AS category, stack_id, parent_stack_id,
    correlation_id AS corr_id, extdata AS details, call_stack, line_info
    FROM rocpd_event e JOIN rocpd_string s ON s.id = category_id;
CREATE VIEW regions AS SELECT r.id, r.guid, category, s.string AS name, r.nid, r.pid, t.tid, r.start, r."end",
    r."end" - r.start AS duration, event_id, stack_id, parent_stack_id, corr_id, details AS extdata, call_stack, line_info
    FROM rocpd_region r JOIN events USING (event_id) JOIN rocpd_string s ON s.id = name_id
    JOIN rocpd_info_thread t ON t.id = r.tid;
CREATE VIEW region_args AS SELECT r.id, r.guid, nid, pid, type, name, value
    FROM rocpd_arg JOIN rocpd_region r USING (event_id);
CREATE VIEW samples AS SELECT m.id, m.guid, category, s.string AS name, k.nid, k.pid, t.tid, timestamp, event_id,
    stack_id, parent_stack_id, corr_id, details AS extdata, call_stack, line_info
    FROM rocpd_sample m JOIN events USING (event_id) JOIN rocpd_track k ON k.id = track_id
    JOIN rocpd_string s ON s.id = name_id JOIN rocpd_info_thread t ON t.id = k.tid;
CREATE VIEW sample_regions AS SELECT id, guid, category, name, nid, pid, tid, timestamp AS start, timestamp AS "end",
    0 AS duration, event_id, stack_id, parent_stack_id, corr_id, extdata, call_stack, line_info FROM samples;
CREATE VIEW regions_and_samples AS SELECT * FROM regions UNION ALL SELECT * FROM sample_regions;
CREATE VIEW kernels AS SELECT k.id, k.guid, t.tid, category, '' AS region, display_name AS name, k.nid, k.pid,
    absolute_index AS agent_abs_index, logical_index AS agent_log_index, type_index AS agent_type_index,
    a.type AS agent_type, code_object_id, kernel_id, dispatch_id, stream_id, queue_id, q.name AS queue,
    q.name AS stream, k.start, k."end", k."end" - k.start AS duration, grid_size_x AS grid_x, grid_size_y AS grid_y,
    grid_size_z AS grid_z, workgroup_size_x AS workgroup_x, workgroup_size_y AS workgroup_y,
    workgroup_size_z AS workgroup_z, k.group_segment_size AS lds_size, k.private_segment_size AS scratch_size,
    arch_vgpr_count AS vgpr_count, accum_vgpr_count, sgpr_count, y.group_segment_size AS static_lds_size,
    y.private_segment_size AS static_scratch_size, stack_id, parent_stack_id, corr_id
    FROM rocpd_kernel_dispatch k JOIN events USING (event_id) JOIN rocpd_info_kernel_symbol y ON y.id = kernel_id
    JOIN rocpd_info_agent a ON a.id = agent_id JOIN rocpd_info_queue q ON q.id = queue_id
    JOIN rocpd_info_thread t ON t.id = k.tid;
CREATE VIEW memory_copies AS SELECT c.id, c.guid, category, c.nid, c.pid, t.tid, c.start, c."end",
    c."end" - c.start AS duration, s.string AS name, '' AS region_name, stream_id, queue_id, q.name AS stream_name,
    q.name AS queue_name, size, d.name AS dst_device, d.absolute_index AS dst_agent_abs_index,
    d.logical_index AS dst_agent_log_index, d.type_index AS dst_agent_type_index, d.type AS dst_agent_type, dst_address,
    o.name AS src_device, o.absolute_index AS src_agent_abs_index, o.logical_index AS src_agent_log_index,
    o.type_index AS src_agent_type_index, o.type AS src_agent_type, src_address, stack_id, parent_stack_id, corr_id
    FROM rocpd_memory_copy c JOIN events USING (event_id) JOIN rocpd_string s ON s.id = name_id
    JOIN rocpd_info_agent d ON d.id = dst_agent_id JOIN rocpd_info_agent o ON o.id = src_agent_id
    JOIN rocpd_info_queue q ON q.id = queue_id JOIN rocpd_info_thread t ON t.id = c.tid;
CREATE VIEW agents AS SELECT id AS agent_id, name AS agent_name, absolute_index AS agent_abs_index,
    logical_index AS agent_log_index, type_index AS agent_type_index, type AS agent_type FROM rocpd_info_agent;
CREATE VIEW memory_allocations AS SELECT m.id, m.guid, category, m.nid, m.pid, t.tid, m.start, m."end",
    m."end" - m.start AS duration, type, level, agent_name, agent_abs_index, agent_log_index, agent_type_index,
    agent_type, address, size, queue_id, q.name AS queue_name, stream_id, q.name AS stream_name, stack_id,
    parent_stack_id, corr_id
    FROM rocpd_memory_allocate m JOIN events USING (event_id) JOIN agents USING (agent_id)
    JOIN rocpd_info_queue q ON q.id = queue_id JOIN rocpd_info_thread t ON t.id = m.tid;
CREATE VIEW counters_collection AS SELECT v.id, k.guid, k.dispatch_id, k.kernel_id, d.event_id,
    corr_id AS correlation_id, stack_id, parent_stack_id, k.pid, k.tid, d.agent_id, agent_abs_index, agent_log_index,
    agent_type_index, agent_type, k.queue_id, grid_size_x, grid_size_y, grid_size_z, grid_x * grid_y * grid_z AS grid_size,
    k.name AS kernel_name, region AS kernel_region, workgroup_size_x, workgroup_size_y, workgroup_size_z,
    workgroup_x * workgroup_y * workgroup_z AS workgroup_size, lds_size AS lds_block_size, scratch_size, vgpr_count,
    accum_vgpr_count, sgpr_count, c.name AS counter_name, symbol AS counter_symbol, component, description, block,
    expression, value_type, pmc_id AS counter_id, value, k.start, k."end", is_constant, is_derived, duration, category,
    k.nid, v.extdata, code_object_id
    FROM kernels k JOIN rocpd_kernel_dispatch d USING (id) JOIN rocpd_pmc_event v USING (event_id)
    JOIN rocpd_info_pmc c ON c.id = pmc_id;
CREATE VIEW busy AS WITH work AS (SELECT agent_id, start, "end" FROM rocpd_kernel_dispatch
    UNION ALL SELECT dst_agent_id, start, "end" FROM rocpd_memory_copy),
    whole AS (SELECT max("end") - min(start) AS WallTime FROM work)
    SELECT agent_id, type, sum("end" - start) AS GpuTime, WallTime, 1.0 * sum("end" - start) / WallTime AS Busy
    FROM work, whole JOIN rocpd_info_agent a ON a.id = agent_id GROUP BY agent_id;
)";

// Its times are in microseconds.
std::string ranking_view(const char* name, const Words& sources) {
    return fmt::format(
        "CREATE VIEW {} AS SELECT name, count(*) AS total_calls, sum(duration) / 1e3 AS total_duration, "
        "avg(duration) / 1e3 AS average, 100.0 * sum(duration) / sum(sum(duration)) OVER () AS percentage "
        "FROM (SELECT name, duration FROM {}) GROUP BY name ORDER BY total_duration DESC;",
        name, fmt::join(sources, " UNION ALL SELECT name, duration FROM "));
}

std::string column_definition(std::string name) {
    const char* type = name.ends_with('$')   ? "TEXT"
                       : name.ends_with('#') ? "TEXT DEFAULT '{}'"
                       : name.ends_with('%') ? "REAL"
                                             : "INTEGER";
    if (std::ispunct(name.back()) != 0) name.pop_back();
    return fmt::format(R"("{}" {})", name, type);
}

std::string suffix_for(const std::string& guid) { return "_" + replaced(guid, "-", "_"); }

}  // namespace

std::string tables_for(const std::string& guid) {
    std::string sql = fmt::format(
        "CREATE TABLE rocpd_metadata (id INTEGER PRIMARY KEY, tag TEXT, value TEXT);"
        "INSERT INTO rocpd_metadata (tag, value) VALUES ('schema_version', '3'), ('uuid', '{}'), ('guid', '{}');",
        suffix_for(guid), guid);
    for (const auto& [name, columns] : table_columns) {
        sql += fmt::format("CREATE TABLE rocpd_{} (id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{}'", name, guid);
        for (const std::string& column : split(columns, " ")) sql += ", " + column_definition(column);
        sql += ");";
    }
    return sql;
}

std::string views_for(const std::string& guid) {
    const auto rename = [&](const char* name) {
        return fmt::format(
            "ALTER TABLE rocpd_{0} RENAME TO rocpd_{0}{1}; CREATE VIEW rocpd_{0} AS SELECT * FROM rocpd_{0}{1};", name,
            suffix_for(guid));
    };
    std::string sql = rename("metadata");
    for (const auto& [name, columns] : table_columns) sql += rename(name);
    return sql + plain_views + ranking_view("top_kernels", {"kernels"}) +
           ranking_view("top", {"kernels", "memory_copies", "regions"});
}

}  // namespace fulcrum::present::rocpd
