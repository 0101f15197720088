# Merges users' values into taskservs, for any number of requests at once.
#
# Nickel's merge replaces a whole `| default` record, and a program cannot ask
# for a field's priority. So values go in at the lowest priority that has an
# effect, which keeps both their neighbours and the fields derived from them.
#
# The primitive operators do what their std.record namesakes do, without the
# contracts that would double the time of an evaluation.
fun sources requests =>
  let declares = fun key record => %record/has_field_with_opts% key record in
  let defines = fun key record => %record/field_is_defined% key record in
  let awaits = fun key record => declares key record && !(defines key record) in
  let keys = fun record => %record/fields% record in
  let is_record = fun value => %typeof% value == 'Record in
  let fold = fun step initial items =>
    let rec go = fun result i =>
      if i == %array/length% items then result else go (step result (%array/at% items i)) (i + 1)
    in
    go initial 0
  in
  # Merges `make item` for each item. Halving keeps a large record from taking quadratic time.
  let merge_each = fun make items =>
    let rec go = fun from to =>
      if to - from == 1 then
        make (%array/at% items from)
      else
        let half = (to - from) / 2 in
        let middle = from + half - half % 1 in
        go from middle & go middle to
    in
    if %array/length% items == 0 then {} else go 0 (%array/length% items)
  in
  let at = fun path record => fold (fun record key => record."%{key}") record path in
  let same = fun a b => %serialize% 'Json a == %serialize% 'Json b in

  # A route is the keys down to a record, each marked `weak` if that record is a
  # default. Under a default nothing is fixed; elsewhere values beat only defaults.
  let patch = fun route fields replaces =>
    let forced = fold (fun forced hop => forced || hop.weak) false route in
    let rec from = fun i =>
      if i == %array/length% route then
        merge_each
          (fun key =>
            let value = fields."%{key}" in
            if is_record value && !(replaces key) then
              { "%{key}" | default = value }
            else if forced then
              { "%{key}" | force = value }
            else
              { "%{key}" | priority -1 = value }
          )
          (keys fields)
      else
        let hop = %array/at% route i in
        if hop.weak then { "%{hop.key}" | default = from (i + 1) } else { "%{hop.key}" = from (i + 1) }
    in
    from 0
  in

  # The routes to a path, weakest first.
  let routes = fun path =>
    fold
      (fun routes key =>
        fold (fun longer route => longer @ [route @ [{ include key, weak = true }], route @ [{ include key, weak = false }]]) [] routes
      )
      [[]]
      path
  in

  # Sets fields of the record at path. If every route fails, one of them is fixed.
  let set_fields = fun root path fields =>
    let before = at path root.taskserv in
    let patched = fun route => root & { taskserv = patch route fields (fun key => defines key before) } in
    let took = fun result =>
      let after = at path result.taskserv in
      let took_field = fun key =>
        defines key after
        && (!(defines key before) || same after."%{key}" fields."%{key}" || !(same after."%{key}" before."%{key}"))
      in
      fold (fun all key => all && took_field key) true (keys fields)
    in
    if keys fields == [] then
      root
    else if path == [] then
      patched []
    else
      let found =
        fold
          (fun found route => if found != [] then found else if took (patched route) then [route] else [])
          []
          (routes path)
      in
      if found == [] then root else patched (%array/at% found 0)
  in

  let pick = fun wanted record =>
    merge_each (fun key => if wanted key record."%{key}" then { "%{key}" = record."%{key}" } else {}) (keys record)
  in
  let nested = pick (fun _key value => is_record value) in
  let plain = pick (fun _key value => !(is_record value)) in

  # What needs no look inside goes first, and in one merge: plain values, and new
  # entries of a dictionary. Then come records that supply required values: looking
  # into a record evaluates its defaults, which may depend on those.
  let rec set = fun root path values =>
    let parent = at path root.taskserv in
    # A new entry's contract may have default records to merge into. A trial shows which.
    let entries = pick (fun key value => is_record value && !(declares key parent)) values in
    let trial = at path (set_fields root path (%record/map% entries (fun _key => plain))).taskserv in
    let has_inner_contract = fun key value =>
      fold (fun any inner => any || (defines key trial && is_record trial."%{key}" && declares inner trial."%{key}")) false (keys (nested value))
    in
    let is_whole = fun key value => !(is_record value) || !(declares key parent || has_inner_contract key value) in
    let root = set_fields root path (pick is_whole values) in
    let records = keys (pick (fun key value => !(is_whole key value)) values) in
    let is_open = fun root key =>
      let parent = at path root.taskserv in
      defines key parent && is_record parent."%{key}"
    in
    let supplies = fun key =>
      !(is_open root key)
      || (
        let record = (at path root.taskserv)."%{key}" in
        fold (fun any inner => any || awaits inner record) false (keys values."%{key}")
      )
    in
    let ordered = fold (fun ordered key => if supplies key then [key] @ ordered else ordered @ [key]) [] records in
    fold
      (fun root key =>
        let inner = values."%{key}" in
        if is_open root key then
          set root (path @ [key]) inner
        else if keys (nested inner) == [] || defines key (at path root.taskserv) then
          set_fields root path { "%{key}" = inner }
        else
          # Its contract may hold default records of its own to merge into.
          let seeded = set_fields root path { "%{key}" = plain inner } in
          if is_open seeded key then set seeded (path @ [key]) (nested inner) else root
      )
      root
      ordered
  in

  # JSON has no enum tags, so the request lists the strings to read as tags.
  let rec to_tags = fun value =>
    if %typeof% value == 'Array then %array/map% value to_tags else if %typeof% value == 'String then %enum/from_string% value else value
  in
  let rec tagged = fun marks value =>
    if marks == true then
      to_tags value
    else if is_record value && keys marks != [] then
      %record/map% value (fun key inner => if defines key marks then tagged marks."%{key}" inner else inner)
    else
      value
  in

  %array/map% requests (fun request =>
    let base = fold (fun base index => base & %array/at% sources index) {} request.sources in
    let root = set base [] (tagged request.tags request.values) in
    if !(defines "taskserv" base) || !(is_record base.taskserv) then
      { lacks = "taskserv" }
    else if fold (fun any key => any || !(declares key base.taskserv)) false (keys request.values) then
      { declared = %record/fields_with_opts% base.taskserv }
    else if request.want == "fields" then
      { declared = %record/fields_with_opts% (at request.path root.taskserv) }
    else if request.want == "value" then
      { value = at request.path root.taskserv }
    else if request.want == "instance" then
      { taskserv = { name = root.taskserv.name, namespace = root.taskserv.namespace } }
    else if request.want == "sources" then
      { sources = if defines "sources" base then root.sources else {} }
    else if !(defines "manifest_plan" base) then
      { lacks = "manifest_plan" }
    else
      { taskserv = root.taskserv, manifest_plan = root.manifest_plan }
  )
