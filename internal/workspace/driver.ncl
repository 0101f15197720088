# Gives planrun.ncl its inputs, and exports it for one environment.
#
# Nickel cannot catch an error, so each piece of work is announced in a note.
# After a failure, the last note tells planrun what to try otherwise.
fun sources request =>
  let Workspace = (import "schemas/lib/workspace.ncl").Workspace in
  let file = %array/at% sources 0 in
  let note = fun text rest => %seq% (std.trace "planrun-note %{text}" null) rest in
  let defines = fun key record => std.is_record record && %record/field_is_defined% key record in
  let quote = fun key => %serialize% 'Json key in

  if !(defines "inputs" file) || !(std.is_record file.inputs) then
    (file | Workspace)
  else
    let given = std.record.map (fun _name input => if input.is_tag then std.string.to_enum input.value else input.value) request.inputs in
    let root | Workspace = file & { inputs = given } in

    let check = fun name =>
      let value = root.inputs."%{name}" in
      let unlike_default =
        request.inputs."%{name}".like_default
        && defines name file.inputs
        && file.inputs."%{name}" != null
        && std.typeof file.inputs."%{name}" != std.typeof value
      in
      note "input %{quote name}" (if unlike_default then std.fail_with "its default has another type" else std.deep_seq value true)
    in

    # Other environments may use inputs that this command does not need.
    let chosen =
      if defines "environments" root then
        std.record.update
          "environments"
          (std.record.map (fun name environment => if name == request.environment then environment else {}) root.environments)
          root
      else
        root
    in

    # A field that is known to need an input which was not given becomes null.
    let rec visit = fun path value =>
      if %record/has_field% path request.unset then
        null
      else
        note
          "field %{path}"
          (if std.is_record value then %record/map% value (fun key => visit "%{path},%{quote key}") else %force% value)
    in

    let declared = std.string.join "," (std.array.map quote (std.record.fields_with_opts file.inputs)) in
    note "inputs %{declared}" (%seq% (std.is_record root.inputs && std.array.all check (std.record.fields given)) (visit "" (std.record.remove "inputs" chosen)))
