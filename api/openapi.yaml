openapi: 3.0.3
info:
  title: Skep
  version: 0.1.0
  description: |
    Rules, status, membership, checks and repairs of one Skep deployment, through any zone's host.

    Answers are JSON for `Accept: application/json`, and XML otherwise. A change of rules answers
    200 once it is active, or 202 with `waitingFor` if some proxies have not confirmed it in 20 s.
    A blank text parameter counts as absent. An unknown or repeated parameter is an error.
    Later releases may add members to any answer, so ignore those that you do not know:
    `additionalProperties: false` holds for requests alone.
servers:
  - url: http://127.0.0.1:8082/plugin/hive
security:
  - bearer: []
paths:
  /hiveRegex:
    get:
      operationId: getReplicationRules
      summary: List the Hive rules
      parameters:
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/path'
      responses:
        '200': {$ref: '#/components/responses/HiveRules'}
        default: {$ref: '#/components/responses/Error'}
  /hiveRegex/active:
    get:
      operationId: getActiveRules
      summary: List the Hive rules that every proxy has stored
      parameters:
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/path'
      responses:
        '200': {$ref: '#/components/responses/HiveRules'}
        default: {$ref: '#/components/responses/Error'}
  /hiveRegex/addHiveRule:
    put:
      operationId: addReplicationRule
      summary: Add a Hive rule
      requestBody: {$ref: '#/components/requestBodies/HiveRule'}
      responses:
        '200': {$ref: '#/components/responses/HiveRule'}
        '202': {$ref: '#/components/responses/HiveRule'}
        default: {$ref: '#/components/responses/Error'}
  /hiveRegex/{ruleIdentity}:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
    get:
      operationId: getReplicationRuleById
      summary: Show a Hive rule
      parameters:
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/path'
      responses:
        '200': {$ref: '#/components/responses/HiveRule'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteReplicationRuleById
      summary: Remove a Hive rule
      responses:
        '200': {$ref: '#/components/responses/HiveRule'}
        '202': {$ref: '#/components/responses/HiveRule'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /hiveRegex/{ruleIdentity}/zones:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
    put:
      operationId: setRuleZones
      summary: Replace the zones of a Hive rule
      requestBody: {$ref: '#/components/requestBodies/RuleZones'}
      responses:
        '200': {$ref: '#/components/responses/HiveRule'}
        '202': {$ref: '#/components/responses/HiveRule'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /hiveRegex/{ruleIdentity}/writers:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
    put:
      operationId: setRuleWriters
      summary: Replace the zones that may write under a Hive rule
      requestBody: {$ref: '#/components/requestBodies/RuleWriters'}
      responses:
        '200': {$ref: '#/components/responses/HiveRule'}
        '202': {$ref: '#/components/responses/HiveRule'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /pathRules:
    get:
      operationId: getPathRules
      summary: List the path rules
      responses:
        '200': {$ref: '#/components/responses/PathRules'}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: addPathRule
      summary: Add a path rule
      requestBody: {$ref: '#/components/requestBodies/PathRule'}
      responses:
        '200': {$ref: '#/components/responses/PathRule'}
        '202': {$ref: '#/components/responses/PathRule'}
        default: {$ref: '#/components/responses/Error'}
  /pathRules/{ruleIdentity}:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
    get:
      operationId: getPathRule
      summary: Show a path rule
      responses:
        '200': {$ref: '#/components/responses/PathRule'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deletePathRule
      summary: Remove a path rule
      responses:
        '200': {$ref: '#/components/responses/PathRule'}
        '202': {$ref: '#/components/responses/PathRule'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /pathRules/{ruleIdentity}/roots:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
    put:
      operationId: setRuleRoots
      summary: Replace the roots of a path rule
      requestBody: {$ref: '#/components/requestBodies/RuleRoots'}
      responses:
        '200': {$ref: '#/components/responses/PathRule'}
        '202': {$ref: '#/components/responses/PathRule'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /pathRules/{ruleIdentity}/aliases:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
    put:
      operationId: setRuleAliases
      summary: Replace the aliases of a path rule's roots
      requestBody: {$ref: '#/components/requestBodies/RuleAliases'}
      responses:
        '200': {$ref: '#/components/responses/PathRule'}
        '202': {$ref: '#/components/responses/PathRule'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /pathRules/{ruleIdentity}/files:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
    put:
      operationId: setRuleFiles
      summary: Say whether a path rule's files are mirrored between the zones
      requestBody: {$ref: '#/components/requestBodies/RuleFiles'}
      responses:
        '200': {$ref: '#/components/responses/PathRule'}
        '202': {$ref: '#/components/responses/PathRule'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /status:
    get:
      operationId: getStatus
      summary: Show this zone's state, and each zone's lag
      responses:
        '200': {$ref: '#/components/responses/Status'}
        default: {$ref: '#/components/responses/Error'}
  /resume:
    post:
      operationId: resume
      summary: Let this zone take writes again, after it became stale and was brought up to date
      responses:
        '200': {$ref: '#/components/responses/Status'}
        default: {$ref: '#/components/responses/Error'}
  /files/scans:
    post:
      operationId: scanFiles
      summary: Look now for files that came or went with no metastore call; 409 if this zone mirrors none
      parameters:
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {$ref: '#/components/responses/FileScan'}
        '202': {$ref: '#/components/responses/FileScan'}
        default: {$ref: '#/components/responses/Error'}
  /files/scans/{scan}:
    parameters:
      - $ref: '#/components/parameters/scan'
    get:
      operationId: getFileScan
      summary: Show that scan while it runs, and afterwards the latest that has ended
      responses:
        '200': {$ref: '#/components/responses/FileScan'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /files/confirm:
    post:
      operationId: confirmFiles
      summary: Publish the emptied folders that are held back, by a scan; 409 if there are none
      parameters:
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {$ref: '#/components/responses/FileScan'}
        '202': {$ref: '#/components/responses/FileScan'}
        default: {$ref: '#/components/responses/Error'}
  /catalog/scans:
    post:
      operationId: scanCatalog
      summary: Look now for writes that bypassed the proxy; 409 if this zone follows none
      parameters:
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {$ref: '#/components/responses/CatalogScan'}
        '202': {$ref: '#/components/responses/CatalogScan'}
        default: {$ref: '#/components/responses/Error'}
  /catalog/scans/{scan}:
    parameters:
      - $ref: '#/components/parameters/scan'
    get:
      operationId: getCatalogScan
      summary: Show that scan while it runs, and afterwards the latest that has ended
      responses:
        '200': {$ref: '#/components/responses/CatalogScan'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /catalog/confirm:
    post:
      operationId: confirmCatalog
      summary: Have the held differences of a table, a database or all published; 409 if none awaits that
      parameters:
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
      responses:
        '200': {$ref: '#/components/responses/Confirmation'}
        default: {$ref: '#/components/responses/Error'}
  /files/accept:
    post:
      operationId: acceptConflicts
      summary: Stop listing the conflicts of a table, a database or all, in every zone; 404 if there are none
      parameters:
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
      responses:
        '200':
          description: They are accepted.
          content:
            application/json:
              schema: {type: object}
            application/xml:
              schema: {type: object, xml: {name: accepted}}
        default: {$ref: '#/components/responses/Error'}
  /trash:
    get:
      operationId: listTrash
      summary: List the newest files in this zone's trash
      parameters:
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/trashPath'
        - $ref: '#/components/parameters/batch'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/until'
        - $ref: '#/components/parameters/trashLimit'
      responses:
        '200': {$ref: '#/components/responses/Trash'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /trash/restore:
    post:
      operationId: restoreFromTrash
      summary: Move the chosen files back, and replace none; 409 if they are of several batches
      parameters:
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/trashPath'
        - $ref: '#/components/parameters/batch'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/until'
      responses:
        '200': {$ref: '#/components/responses/Restoration'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /zones:
    get:
      operationId: getZones
      summary: List the zones and their proxies
      responses:
        '200': {$ref: '#/components/responses/Zones'}
        default: {$ref: '#/components/responses/Error'}
  /zones/{zone}:
    parameters:
      - $ref: '#/components/parameters/zone'
    get:
      operationId: getZone
      summary: Show a zone
      responses:
        '200': {$ref: '#/components/responses/Zone'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: evictZone
      summary: Evict a zone
      responses:
        '200': {$ref: '#/components/responses/Zone'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /zones/{zone}/proxies:
    parameters:
      - $ref: '#/components/parameters/zone'
    get:
      operationId: getProxies
      summary: List a zone's proxies
      responses:
        '200': {$ref: '#/components/responses/Proxies'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /zones/{zone}/proxies/{name}:
    parameters:
      - $ref: '#/components/parameters/zone'
      - $ref: '#/components/parameters/name'
    get:
      operationId: getProxy
      summary: Show a proxy
      responses:
        '200': {$ref: '#/components/responses/Proxy'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: evictProxy
      summary: Evict a proxy, so that rules no longer wait for it
      responses:
        '200': {$ref: '#/components/responses/Proxy'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /consistencyCheck:
    post:
      operationId: startConsistencyCheck
      summary: Start a check of what any rule covers
      parameters:
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/partName'
        - $ref: '#/components/parameters/indexName'
        - $ref: '#/components/parameters/simpleCheck'
        - $ref: '#/components/parameters/truthZone'
        - $ref: '#/components/parameters/withFiles'
        - $ref: '#/components/parameters/compareContent'
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {$ref: '#/components/responses/Started'}
        '202': {$ref: '#/components/responses/Started'}
        default: {$ref: '#/components/responses/Error'}
  /consistencyCheck/{identity}:
    parameters:
      - $ref: '#/components/parameters/identity'
    post:
      operationId: startConsistencyCheckForRule
      summary: Start a check of what a Hive rule covers
      parameters:
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/partName'
        - $ref: '#/components/parameters/indexName'
        - $ref: '#/components/parameters/simpleCheck'
        - $ref: '#/components/parameters/truthZone'
        - $ref: '#/components/parameters/withFiles'
        - $ref: '#/components/parameters/compareContent'
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {$ref: '#/components/responses/Started'}
        '202': {$ref: '#/components/responses/Started'}
        default: {$ref: '#/components/responses/Error'}
    get:
      operationId: getConsistencyCheckReport
      summary: Show a check
      parameters:
        - $ref: '#/components/parameters/withDiffs'
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {$ref: '#/components/responses/Task'}
        default: {$ref: '#/components/responses/Error'}
  /consistencyCheck/{identity}/diffs:
    parameters:
      - $ref: '#/components/parameters/identity'
    get:
      operationId: getConsistencyReportPage
      summary: Show a page of a check's differences
      parameters:
        - $ref: '#/components/parameters/pageSize'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/partitions'
        - $ref: '#/components/parameters/indexes'
      responses:
        '200': {$ref: '#/components/responses/ReportPage'}
        default: {$ref: '#/components/responses/Error'}
  /repair:
    put:
      operationId: repairDatabase
      summary: Start a repair of a database, or of something in it
      parameters:
        - $ref: '#/components/parameters/requiredTruthZone'
        - $ref: '#/components/parameters/requiredDbName'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/partName'
        - $ref: '#/components/parameters/indexName'
        - $ref: '#/components/parameters/recursiveByRequest'
        - $ref: '#/components/parameters/addMissing'
        - $ref: '#/components/parameters/removeExtra'
        - $ref: '#/components/parameters/updateDifferent'
        - $ref: '#/components/parameters/simpleCheck'
        - $ref: '#/components/parameters/dryRun'
        - $ref: '#/components/parameters/deleteFiles'
        - $ref: '#/components/parameters/confirm'
        - $ref: '#/components/parameters/plan'
        - $ref: '#/components/parameters/objectsPerSecond'
        - $ref: '#/components/parameters/withFiles'
        - $ref: '#/components/parameters/compareContent'
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {$ref: '#/components/responses/Started'}
        '202': {$ref: '#/components/responses/Started'}
        default: {$ref: '#/components/responses/Error'}
  /repair/{ruleIdentity}:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
    put:
      operationId: repair
      summary: Start a repair of what a Hive rule covers
      parameters:
        - $ref: '#/components/parameters/requiredTruthZone'
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/partName'
        - $ref: '#/components/parameters/indexName'
        - $ref: '#/components/parameters/recursiveByDefault'
        - $ref: '#/components/parameters/addMissing'
        - $ref: '#/components/parameters/removeExtra'
        - $ref: '#/components/parameters/updateDifferent'
        - $ref: '#/components/parameters/simpleCheck'
        - $ref: '#/components/parameters/dryRun'
        - $ref: '#/components/parameters/deleteFiles'
        - $ref: '#/components/parameters/confirm'
        - $ref: '#/components/parameters/plan'
        - $ref: '#/components/parameters/objectsPerSecond'
        - $ref: '#/components/parameters/withFiles'
        - $ref: '#/components/parameters/compareContent'
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {$ref: '#/components/responses/Started'}
        '202': {$ref: '#/components/responses/Started'}
        default: {$ref: '#/components/responses/Error'}
  /transfer/{ruleIdentity}:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
    post:
      operationId: startTransfer
      summary: Start to copy what a Hive rule covers, and then to check it
      parameters:
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/truthZone'
        - $ref: '#/components/parameters/objectsPerSecond'
        - $ref: '#/components/parameters/withFiles'
        - $ref: '#/components/parameters/compareContent'
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {$ref: '#/components/responses/Started'}
        '202': {$ref: '#/components/responses/Started'}
        default: {$ref: '#/components/responses/Error'}
  /dump:
    post:
      operationId: startDump
      summary: Start to write the next dump of a database to a staging area
      parameters:
        - $ref: '#/components/parameters/requiredDbName'
        - $ref: '#/components/parameters/staging'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/excludeTableName'
        - $ref: '#/components/parameters/series'
        - $ref: '#/components/parameters/metadataOnly'
        - $ref: '#/components/parameters/ranger'
        - $ref: '#/components/parameters/atlas'
        - $ref: '#/components/parameters/dryRun'
        - $ref: '#/components/parameters/parallel'
        - $ref: '#/components/parameters/wait'
        - $ref: '#/components/parameters/partitionValues'
        - $ref: '#/components/parameters/datePatterns'
        - $ref: '#/components/parameters/fromDate'
        - $ref: '#/components/parameters/toDate'
        - $ref: '#/components/parameters/timeZone'
        - $ref: '#/components/parameters/bootstrap'
        - $ref: '#/components/parameters/proxied'
      responses:
        '200': {$ref: '#/components/responses/RunStarted'}
        '202': {$ref: '#/components/responses/RunStarted'}
        default: {$ref: '#/components/responses/Error'}
  /load:
    post:
      operationId: startLoad
      summary: Start to load the new dumps of a staging area into this zone
      parameters:
        - $ref: '#/components/parameters/requiredDbName'
        - $ref: '#/components/parameters/staging'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/excludeTableName'
        - $ref: '#/components/parameters/series'
        - $ref: '#/components/parameters/metadataOnly'
        - $ref: '#/components/parameters/ranger'
        - $ref: '#/components/parameters/atlas'
        - $ref: '#/components/parameters/dryRun'
        - $ref: '#/components/parameters/parallel'
        - $ref: '#/components/parameters/wait'
        - $ref: '#/components/parameters/destination'
        - $ref: '#/components/parameters/separateStorage'
        - $ref: '#/components/parameters/rangerReadOnly'
        - $ref: '#/components/parameters/forceOverwrite'
        - $ref: '#/components/parameters/deleteFiles'
        - $ref: '#/components/parameters/batchSize'
      responses:
        '200': {$ref: '#/components/responses/RunStarted'}
        '202': {$ref: '#/components/responses/RunStarted'}
        default: {$ref: '#/components/responses/Error'}
  /policies:
    get:
      operationId: getPolicies
      summary: List this host's policies
      responses:
        '200': {$ref: '#/components/responses/Policies'}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: addPolicy
      summary: Add a policy
      requestBody: {$ref: '#/components/requestBodies/Policy'}
      responses:
        '200': {$ref: '#/components/responses/Policy'}
        default: {$ref: '#/components/responses/Error'}
  /policies/{policyName}:
    parameters:
      - $ref: '#/components/parameters/policyName'
    get:
      operationId: getPolicy
      summary: Show a policy
      responses:
        '200': {$ref: '#/components/responses/Policy'}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: replacePolicy
      summary: Replace its fields, and keep its history
      requestBody: {$ref: '#/components/requestBodies/Policy'}
      responses:
        '200': {$ref: '#/components/responses/Policy'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deletePolicy
      summary: Remove it and its history; what it has copied stays
      responses:
        '200': {$ref: '#/components/responses/Policy'}
        default: {$ref: '#/components/responses/Error'}
  /policies/{policyName}/pause:
    parameters:
      - $ref: '#/components/parameters/policyName'
    post:
      operationId: pausePolicy
      summary: Stop its schedule
      responses:
        '200': {$ref: '#/components/responses/Policy'}
        default: {$ref: '#/components/responses/Error'}
  /policies/{policyName}/resume:
    parameters:
      - $ref: '#/components/parameters/policyName'
    post:
      operationId: resumePolicy
      summary: Start its schedule again
      responses:
        '200': {$ref: '#/components/responses/Policy'}
        default: {$ref: '#/components/responses/Error'}
  /policies/{policyName}/run:
    parameters:
      - $ref: '#/components/parameters/policyName'
    post:
      operationId: runPolicy
      summary: Run it now; 409 while it is running
      parameters:
        - $ref: '#/components/parameters/dryRun'
        - $ref: '#/components/parameters/bootstrap'
        - $ref: '#/components/parameters/forceOverwrite'
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {$ref: '#/components/responses/RunStarted'}
        '202': {$ref: '#/components/responses/RunStarted'}
        default: {$ref: '#/components/responses/Error'}
  /policies/{policyName}/runs:
    parameters:
      - $ref: '#/components/parameters/policyName'
    get:
      operationId: getPolicyRuns
      summary: List its runs, newest first
      responses:
        '200': {$ref: '#/components/responses/Runs'}
        default: {$ref: '#/components/responses/Error'}
  /runs:
    get:
      operationId: getRuns
      summary: List this host's runs, newest first
      responses:
        '200': {$ref: '#/components/responses/Runs'}
        default: {$ref: '#/components/responses/Error'}
  /runs/{runIdentity}:
    parameters:
      - $ref: '#/components/parameters/runIdentity'
    get:
      operationId: getRun
      summary: Show a run, with its rows once it has ended
      parameters:
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {$ref: '#/components/responses/Run'}
        default: {$ref: '#/components/responses/Error'}
  /runs/{runIdentity}/cancel:
    parameters:
      - $ref: '#/components/parameters/runIdentity'
    post:
      operationId: cancelRun
      summary: Stop a run; the next goes on from there
      responses:
        '200': {$ref: '#/components/responses/Run'}
        default: {$ref: '#/components/responses/Error'}
  /databases:
    get:
      operationId: listDatabases
      summary: List the databases of this zone's metastore
      responses:
        '200': {$ref: '#/components/responses/Listing'}
        default: {$ref: '#/components/responses/Error'}
  /databases/{databaseName}/tables:
    parameters:
      - $ref: '#/components/parameters/databaseName'
    get:
      operationId: listTables
      summary: List the tables of a database
      parameters:
        - $ref: '#/components/parameters/includeViews'
      responses:
        '200': {$ref: '#/components/responses/Listing'}
        default: {$ref: '#/components/responses/Error'}
  /databases/{databaseName}/tables/{tableName}:
    parameters:
      - $ref: '#/components/parameters/databaseName'
      - $ref: '#/components/parameters/tableInPath'
    get:
      operationId: describeTable
      summary: Show a table's columns, types and format
      responses:
        '200': {$ref: '#/components/responses/TableDescription'}
        default: {$ref: '#/components/responses/Error'}
  /databases/{databaseName}/tables/{tableName}/partitions:
    parameters:
      - $ref: '#/components/parameters/databaseName'
      - $ref: '#/components/parameters/tableInPath'
    get:
      operationId: listPartitions
      summary: List the partitions that a filter chooses
      parameters:
        - $ref: '#/components/parameters/partitionValues'
        - $ref: '#/components/parameters/datePatterns'
        - $ref: '#/components/parameters/fromDate'
        - $ref: '#/components/parameters/toDate'
        - $ref: '#/components/parameters/timeZone'
        - $ref: '#/components/parameters/locations'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/pageSize'
      responses:
        '200': {$ref: '#/components/responses/Listing'}
        default: {$ref: '#/components/responses/Error'}
  /tasks:
    get:
      operationId: getTasks
      summary: List the recent tasks, newest first
      parameters:
        - $ref: '#/components/parameters/type'
        - $ref: '#/components/parameters/ruleFilter'
      responses:
        '200': {$ref: '#/components/responses/Tasks'}
        default: {$ref: '#/components/responses/Error'}
  /tasks/{taskIdentity}:
    parameters:
      - $ref: '#/components/parameters/taskIdentity'
    get:
      operationId: getTask
      summary: Show a task
      parameters:
        - $ref: '#/components/parameters/withDiffs'
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {$ref: '#/components/responses/Task'}
        default: {$ref: '#/components/responses/Error'}
  /tasks/{taskIdentity}/diffs:
    parameters:
      - $ref: '#/components/parameters/taskIdentity'
    get:
      operationId: getTaskPage
      summary: Show a page of a task's differences, or of its plan
      parameters:
        - $ref: '#/components/parameters/pageSize'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/dbName'
        - $ref: '#/components/parameters/tableName'
        - $ref: '#/components/parameters/partitions'
        - $ref: '#/components/parameters/indexes'
      responses:
        '200': {$ref: '#/components/responses/ReportPage'}
        default: {$ref: '#/components/responses/Error'}
  /tasks/{taskIdentity}/cancel:
    parameters:
      - $ref: '#/components/parameters/taskIdentity'
    post:
      operationId: cancelTask
      summary: Stop a running task
      description: It answers once the repairs that were under way have ended, or after 20 s.
      responses:
        '200': {$ref: '#/components/responses/Task'}
        default: {$ref: '#/components/responses/Error'}
  /schedules:
    get:
      operationId: getSchedules
      summary: List the scheduled checks
      responses:
        '200': {$ref: '#/components/responses/Schedules'}
        default: {$ref: '#/components/responses/Error'}
  /schedules/{ruleIdentity}:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
    get:
      operationId: getSchedule
      summary: Show a Hive rule's schedule
      responses:
        '200': {$ref: '#/components/responses/Schedule'}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: setSchedule
      summary: Check a Hive rule at an interval
      parameters:
        - $ref: '#/components/parameters/intervalSeconds'
        - $ref: '#/components/parameters/simpleCheck'
      responses:
        '200': {$ref: '#/components/responses/Schedule'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteSchedule
      summary: Remove a Hive rule's schedule
      responses:
        '200': {$ref: '#/components/responses/Schedule'}
        default: {$ref: '#/components/responses/Error'}
  /hiveReplicatedDirectories:
    get:
      operationId: getDirectories
      summary: List the locations of replicated tables
      parameters:
        - $ref: '#/components/parameters/path'
      responses:
        '200': {$ref: '#/components/responses/Directories'}
        default: {$ref: '#/components/responses/Error'}
  /hiveReplicatedDirectories/path:
    get:
      operationId: getDirectoriesByPath
      summary: List those at or under a path
      parameters:
        - $ref: '#/components/parameters/requiredPath'
      responses:
        '200': {$ref: '#/components/responses/Directories'}
        default: {$ref: '#/components/responses/Error'}
  /hiveReplicatedDirectories/{ruleIdentity}:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
    get:
      operationId: getDirectoriesByRule
      summary: List those of one Hive rule
      parameters:
        - $ref: '#/components/parameters/path'
      responses:
        '200': {$ref: '#/components/responses/Directories'}
        default: {$ref: '#/components/responses/Error'}
  /hiveMetastore/{ruleIdentity}/summary:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
    get:
      operationId: getRuleSummary
      summary: Count what a Hive rule covers in this zone
      responses:
        '200': {$ref: '#/components/responses/Summary'}
        default: {$ref: '#/components/responses/Error'}
  /hiveMetastore/{ruleIdentity}/databases:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
    get:
      operationId: getDatabases
      summary: List a Hive rule's databases
      parameters:
        - $ref: '#/components/parameters/databaseFilter'
      responses:
        '200': {$ref: '#/components/responses/Databases'}
        default: {$ref: '#/components/responses/Error'}
  /hiveMetastore/{ruleIdentity}/databases/{databaseName}:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
      - $ref: '#/components/parameters/databaseName'
    get:
      operationId: getDatabase
      summary: Show a database
      responses:
        '200': {$ref: '#/components/responses/Database'}
        default: {$ref: '#/components/responses/Error'}
  /hiveMetastore/{ruleIdentity}/{databaseName}/tables:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
      - $ref: '#/components/parameters/databaseName'
    get:
      operationId: getTables
      summary: List a Hive rule's tables in a database
      parameters:
        - $ref: '#/components/parameters/tableFilter'
      responses:
        '200': {$ref: '#/components/responses/Tables'}
        default: {$ref: '#/components/responses/Error'}
  /hiveMetastore/{ruleIdentity}/{databaseName}/tables/{tableName}:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
      - $ref: '#/components/parameters/databaseName'
      - $ref: '#/components/parameters/tableInPath'
    get:
      operationId: getTable
      summary: Show a table
      responses:
        '200': {$ref: '#/components/responses/Table'}
        default: {$ref: '#/components/responses/Error'}
  /hiveMetastore/{ruleIdentity}/{databaseName}/tables/{tableName}/partitions:
    parameters:
      - $ref: '#/components/parameters/ruleIdentity'
      - $ref: '#/components/parameters/databaseName'
      - $ref: '#/components/parameters/tableInPath'
    get:
      operationId: getPartitions
      summary: List a page of a table's partitions, by name
      parameters:
        - $ref: '#/components/parameters/containing'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/namesInPage'
      responses:
        '200': {$ref: '#/components/responses/PartitionPage'}
        default: {$ref: '#/components/responses/Error'}
  /preview:
    get:
      operationId: previewRule
      summary: Show what a Hive rule would match, without adding it
      parameters:
        - $ref: '#/components/parameters/dbNamePattern'
        - $ref: '#/components/parameters/tableNamePattern'
      responses:
        '200': {$ref: '#/components/responses/Preview'}
        default: {$ref: '#/components/responses/Error'}
  /explain:
    get:
      operationId: explain
      summary: Say whether an object replicates, and why
      parameters:
        - $ref: '#/components/parameters/requiredDbName'
        - $ref: '#/components/parameters/tableName'
      responses:
        '200': {$ref: '#/components/responses/Explanation'}
        default: {$ref: '#/components/responses/Error'}
  /diagnosis:
    get:
      operationId: diagnoseZone
      summary: List the databases that replicate here, and the settings that make new tables ACID
      parameters:
        - $ref: '#/components/parameters/databaseFilter'
      responses:
        '200': {$ref: '#/components/responses/ZoneDiagnosis'}
        default: {$ref: '#/components/responses/Error'}
  /diagnosis/{databaseName}:
    parameters:
      - $ref: '#/components/parameters/databaseName'
    get:
      operationId: diagnoseDatabase
      summary: Say what the metastore does by itself in a database
      responses:
        '200': {$ref: '#/components/responses/DatabaseDiagnosis'}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: tryWriting
      summary: Try whether Skep's user and the host can write, and undo it
      parameters:
        - $ref: '#/components/parameters/pathRule'
      responses:
        '200': {$ref: '#/components/responses/Trial'}
        default: {$ref: '#/components/responses/Error'}
  /events:
    get:
      operationId: getEvents
      summary: List what this zone has told query engines, or follow it
      description: |
        With `Accept: text/event-stream` the answer is a stream of server-sent events that does not
        end. It starts after `Last-Event-ID`, else at `from`, else with the next event.
      parameters:
        - $ref: '#/components/parameters/eventsFrom'
        - $ref: '#/components/parameters/eventsLimit'
        - $ref: '#/components/parameters/eventsWaitMs'
      responses:
        '200':
          description: The events
          content:
            application/json:
              schema: {$ref: '#/components/schemas/EventPage'}
            application/xml:
              schema: {$ref: '#/components/schemas/EventPage'}
            text/event-stream:
              schema: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /application.wadl:
    get:
      operationId: getWadl
      summary: Describe every route in WADL
      description: Also at `/fusion/application.wadl`, outside the base path.
      parameters:
        - $ref: '#/components/parameters/detail'
      responses:
        '200': {$ref: '#/components/responses/Wadl'}
        default: {$ref: '#/components/responses/Error'}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
  parameters:
    ruleIdentity: {name: ruleIdentity, in: path, required: true, schema: {type: string, minLength: 1}}
    zone: {name: zone, in: path, required: true, schema: {type: string, minLength: 1}}
    name: {name: name, in: path, required: true, schema: {type: string, minLength: 1}}
    taskIdentity: {name: taskIdentity, in: path, required: true, schema: {type: string, minLength: 1}}
    databaseName: {name: databaseName, in: path, required: true, schema: {type: string, minLength: 1}}
    tableInPath: {name: tableName, in: path, required: true, schema: {type: string, minLength: 1}}
    identity:
      name: identity
      in: path
      required: true
      description: A Hive rule's for POST, and a check's for GET.
      schema: {type: string, minLength: 1}
    dbName:
      name: dbName
      in: query
      description: Only what concerns this database.
      schema: {type: string}
    requiredDbName:
      name: dbName
      in: query
      required: true
      description: The database.
      schema: {type: string, minLength: 1}
    tableName:
      name: tableName
      in: query
      description: Only what concerns this table. Needs dbName.
      schema: {type: string}
    partName:
      name: partName
      in: query
      description: Only this partition, as k=v/k2=v2. Needs tableName.
      schema: {type: string}
    indexName:
      name: indexName
      in: query
      description: Only this index. Needs tableName.
      schema: {type: string}
    path:
      name: path
      in: query
      description: Only what concerns the tables at or under this location.
      schema: {type: string}
    requiredPath:
      name: path
      in: query
      required: true
      description: A location in this zone.
      schema: {type: string, minLength: 1}
    truthZone:
      name: truthZone
      in: query
      description: The zone that the others are compared with. By default, this one.
      schema: {type: string}
    requiredTruthZone:
      name: truthZone
      in: query
      required: true
      description: The zone that the others are made like.
      schema: {type: string, minLength: 1}
    simpleCheck:
      name: simpleCheck
      in: query
      description: Leave out column statistics, constraints and grants. A repair always compares in full.
      schema: {type: boolean, default: true}
    withFiles:
      name: withFiles
      in: query
      description: Also cover the files on separate storage that no rule mirrors. A repair or transfer then copies them, once.
      schema: {type: boolean, default: false}
    compareContent:
      name: compareContent
      in: query
      description: Read each file that the task covers, and compare its content too. In a check, it implies withFiles.
      schema: {type: boolean, default: false}
    recursiveByRequest:
      name: recursive
      in: query
      description: Also repair all that the object holds.
      schema: {type: boolean, default: false}
    recursiveByDefault:
      name: recursive
      in: query
      description: Also repair all that the object holds.
      schema: {type: boolean, default: true}
    addMissing:
      name: addMissing
      in: query
      description: Create what only the truth zone has.
      schema: {type: boolean, default: true}
    removeExtra:
      name: removeExtra
      in: query
      description: Remove what the truth zone lacks.
      schema: {type: boolean, default: true}
    updateDifferent:
      name: updateDifferent
      in: query
      description: Overwrite what differs.
      schema: {type: boolean, default: true}
    dryRun:
      name: dryRun
      in: query
      description: Change nothing. The task's diffs are the plan.
      schema: {type: boolean, default: false}
    deleteFiles:
      name: deleteFiles
      in: query
      description: Delete the files of what is removed.
      schema: {type: boolean, default: false}
    confirm:
      name: confirm
      in: query
      description: Go on where the repair would otherwise fail with needsConfirmation.
      schema: {type: boolean, default: false}
    plan:
      name: plan
      in: query
      description: The taskIdentity of a dry run with the same parameters. The repair removes only what that listed, if it is unchanged since.
      schema: {type: string}
    objectsPerSecond:
      name: objectsPerSecond
      in: query
      description: A limit on the pace. 0 is none.
      schema: {type: integer, minimum: 0, maximum: 2147483647, default: 0}
    scan:
      name: scan
      in: path
      required: true
      schema: {type: integer, minimum: 1}
    wait:
      name: wait
      in: query
      description: Answer only when the task has ended.
      schema: {type: boolean, default: false}
    withDiffs:
      name: withDiffs
      in: query
      description: Include the diffs.
      schema: {type: boolean, default: false}
    pageSize:
      name: pageSize
      in: query
      description: Diffs in a page.
      schema: {type: integer, minimum: 1, maximum: 2147483647, default: 2147483647}
    page:
      name: page
      in: query
      description: The first is 0.
      schema: {type: integer, minimum: 0, maximum: 2147483647, default: 0}
    partitions:
      name: partitions
      in: query
      description: Only partitions.
      schema: {type: boolean, default: false}
    indexes:
      name: indexes
      in: query
      description: Only indexes.
      schema: {type: boolean, default: false}
    type:
      name: type
      in: query
      description: Only tasks of this type, which is check, repair or transfer.
      schema: {type: string}
    ruleFilter:
      name: ruleIdentity
      in: query
      description: Only tasks of this Hive rule.
      schema: {type: string}
    intervalSeconds:
      name: intervalSeconds
      in: query
      required: true
      description: The time between two checks.
      schema: {type: integer, minimum: 1, maximum: 2147483647}
    databaseFilter:
      name: databaseFilter
      in: query
      description: A Hive pattern.
      schema: {type: string}
    pathRule:
      name: pathRule
      in: query
      description: Try this rule's root, and not the database's folder.
      schema: {type: string}
    tableFilter:
      name: tableFilter
      in: query
      description: A Hive pattern.
      schema: {type: string}
    containing:
      name: containing
      in: query
      description: Only the names that hold this text, in any letter case.
      schema: {type: string}
    namesInPage:
      name: pageSize
      in: query
      description: Names in a page.
      schema: {type: integer, minimum: 1, maximum: 2147483647, default: 1000}
    dbNamePattern:
      name: dbNamePattern
      in: query
      required: true
      description: A Hive pattern.
      schema: {type: string, minLength: 1}
    tableNamePattern:
      name: tableNamePattern
      in: query
      required: true
      description: A Hive pattern.
      schema: {type: string, minLength: 1}
    detail:
      name: detail
      in: query
      description: Has no effect, since every route is always listed.
      schema: {type: boolean, default: false}
    eventsFrom:
      name: from
      in: query
      description: The first id. Without it, or with 0, the oldest that is kept.
      schema: {type: integer, format: int64, minimum: 0}
    eventsLimit:
      name: limit
      in: query
      description: The most events in the page.
      schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}
    eventsWaitMs:
      name: waitMs
      in: query
      description: How long to wait while there are none.
      schema: {type: integer, minimum: 0, maximum: 5000, default: 0}
    policyName: {name: policyName, in: path, required: true, schema: {type: string, minLength: 1}}
    runIdentity: {name: runIdentity, in: path, required: true, schema: {type: string, minLength: 1}}
    staging:
      name: staging
      in: query
      required: true
      description: A folder or URI that both sides reach.
      schema: {type: string}
    excludeTableName:
      name: excludeTableName
      in: query
      description: A Hive pattern.
      schema: {type: string}
    series:
      name: series
      in: query
      description: The dumps' folder in the staging area. By default dbName.
      schema: {type: string}
    ranger:
      name: ranger
      in: query
      description: Carry the databases' Ranger policies too.
      schema: {type: boolean, default: false}
    rangerReadOnly:
      name: rangerReadOnly
      in: query
      description: Have the target's Ranger deny writes to the databases.
      schema: {type: boolean, default: false}
    atlas:
      name: atlas
      in: query
      description: Carry the databases' Atlas entities too.
      schema: {type: boolean, default: false}
    metadataOnly:
      name: metadataOnly
      in: query
      description: Copy no files.
      schema: {type: boolean, default: false}
    parallel:
      name: parallel
      in: query
      description: Tables at once.
      schema: {type: integer, minimum: 1, maximum: 64, default: 4}
    partitionValues:
      name: partitionValues
      in: query
      description: As in region=eu|us;kind=a.
      schema: {type: string}
    datePatterns:
      name: datePatterns
      in: query
      description: As in year=yyyy;month=MM.
      schema: {type: string}
    fromDate:
      name: from
      in: query
      description: A date, or a distance such as today-7d.
      schema: {type: string}
    toDate:
      name: to
      in: query
      description: The same. It is included.
      schema: {type: string}
    timeZone:
      name: timeZone
      in: query
      description: Of now and today. By default UTC.
      schema: {type: string}
    bootstrap:
      name: bootstrap
      in: query
      description: Dump everything, not only what has changed.
      schema: {type: boolean, default: false}
    proxied:
      name: proxied
      in: query
      description: All writes pass the proxy, so read only what they touched.
      schema: {type: boolean, default: false}
    destination:
      name: destination
      in: query
      description: Where tables go. By default the target's warehouse.
      schema: {type: string}
    separateStorage:
      name: separateStorage
      in: query
      description: The same path names other files here than at the source.
      schema: {type: boolean, default: false}
    forceOverwrite:
      name: forceOverwrite
      in: query
      description: Replace objects that the target made itself.
      schema: {type: boolean, default: false}
    batchSize:
      name: batchSize
      in: query
      description: The most partitions to one call.
      schema: {type: integer, minimum: 1, maximum: 2147483647, default: 10000}
    includeViews:
      name: includeViews
      in: query
      description: List views too.
      schema: {type: boolean, default: false}
    locations:
      name: locations
      in: query
      description: Computing is faster.
      schema: {type: string, enum: [compute, fetch], default: compute}
    trashLimit:
      name: limit
      in: query
      schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}
    trashPath:
      name: path
      in: query
      description: Only the files that were at or under this location. Give it or dbName.
      schema: {type: string}
    batch:
      name: batch
      in: query
      description: Only the files of this batch.
      schema: {type: string}
    since:
      name: since
      in: query
      description: Only the files that went to the trash from this day or time on, in ISO 8601. UTC by default.
      schema: {type: string}
    until:
      name: until
      in: query
      description: The same, up to and with this day or time.
      schema: {type: string}
  requestBodies:
    HiveRule:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/HiveRule'}
        application/xml:
          schema: {$ref: '#/components/schemas/HiveRule'}
    PathRule:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/PathRule'}
        application/xml:
          schema: {$ref: '#/components/schemas/PathRule'}
    RuleZones:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/RuleZones'}
        application/xml:
          schema: {$ref: '#/components/schemas/ZoneNames'}
    RuleWriters:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/RuleWriters'}
        application/xml:
          schema: {$ref: '#/components/schemas/Writers'}
    RuleFiles:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/RuleFiles'}
    RuleRoots:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/RuleRoots'}
        application/xml:
          schema: {$ref: '#/components/schemas/Roots'}
    RuleAliases:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/RuleAliases'}
        application/xml:
          schema: {$ref: '#/components/schemas/Aliases'}
    Policy:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Policy'}
        application/xml:
          schema: {$ref: '#/components/schemas/Policy'}
  responses:
    HiveRule:
      description: The rule
      content:
        application/json:
          schema: {$ref: '#/components/schemas/HiveRule'}
        application/xml:
          schema: {$ref: '#/components/schemas/HiveRule'}
    HiveRules:
      description: The rules
      content:
        application/json:
          schema: {$ref: '#/components/schemas/HiveRules'}
        application/xml:
          schema: {$ref: '#/components/schemas/HiveRuleList'}
    PathRule:
      description: The rule
      content:
        application/json:
          schema: {$ref: '#/components/schemas/PathRule'}
        application/xml:
          schema: {$ref: '#/components/schemas/PathRule'}
    PathRules:
      description: The rules
      content:
        application/json:
          schema: {$ref: '#/components/schemas/PathRules'}
        application/xml:
          schema: {$ref: '#/components/schemas/PathRuleList'}
    FileScan:
      description: The scan
      content:
        application/json:
          schema: {$ref: '#/components/schemas/FileScan'}
        application/xml:
          schema: {$ref: '#/components/schemas/FileScan'}
    CatalogScan:
      description: The scan
      content:
        application/json:
          schema: {$ref: '#/components/schemas/CatalogScan'}
        application/xml:
          schema: {$ref: '#/components/schemas/CatalogScan'}
    Confirmation:
      description: They will be published
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Confirmation'}
        application/xml:
          schema: {$ref: '#/components/schemas/Confirmation'}
    Status:
      description: The status
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Status'}
        application/xml:
          schema: {$ref: '#/components/schemas/Status'}
    Zone:
      description: The zone
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Zone'}
        application/xml:
          schema: {$ref: '#/components/schemas/Zone'}
    Zones:
      description: The zones
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Zones'}
        application/xml:
          schema: {$ref: '#/components/schemas/ZoneList'}
    Proxy:
      description: The proxy
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Proxy'}
        application/xml:
          schema: {$ref: '#/components/schemas/Proxy'}
    Proxies:
      description: The proxies
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Proxies'}
        application/xml:
          schema: {$ref: '#/components/schemas/ProxyList'}
    Started:
      description: The task. 202 once it is agreed; with `wait`, 200 once it has ended.
      headers:
        Location: {required: true, description: Where to follow it., schema: {type: string}}
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Task'}
        application/xml:
          schema: {$ref: '#/components/schemas/Task'}
    Task:
      description: The task
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Task'}
        application/xml:
          schema: {$ref: '#/components/schemas/Task'}
    Tasks:
      description: The tasks
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Tasks'}
        application/xml:
          schema: {$ref: '#/components/schemas/TaskList'}
    ReportPage:
      description: The page
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ReportPage'}
        application/xml:
          schema: {$ref: '#/components/schemas/ReportPage'}
    Schedule:
      description: The schedule
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Schedule'}
        application/xml:
          schema: {$ref: '#/components/schemas/Schedule'}
    Schedules:
      description: The schedules
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Schedules'}
        application/xml:
          schema: {$ref: '#/components/schemas/ScheduleList'}
    Directories:
      description: The locations
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Directories'}
        application/xml:
          schema: {$ref: '#/components/schemas/DirectoryList'}
    Summary:
      description: The counts
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Summary'}
        application/xml:
          schema: {$ref: '#/components/schemas/Summary'}
    Databases:
      description: Their names
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Databases'}
        application/xml:
          schema: {$ref: '#/components/schemas/DatabaseNames'}
    Database:
      description: The database
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Database'}
        application/xml:
          schema: {$ref: '#/components/schemas/Database'}
    Tables:
      description: Their names
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Tables'}
        application/xml:
          schema: {$ref: '#/components/schemas/TableNames'}
    Table:
      description: The table
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Table'}
        application/xml:
          schema: {$ref: '#/components/schemas/Table'}
    ZoneDiagnosis:
      description: What was found
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ZoneDiagnosis'}
        application/xml:
          schema: {$ref: '#/components/schemas/ZoneDiagnosis'}
    DatabaseDiagnosis:
      description: What was found
      content:
        application/json:
          schema: {$ref: '#/components/schemas/DatabaseDiagnosis'}
        application/xml:
          schema: {$ref: '#/components/schemas/DatabaseDiagnosis'}
    Trash:
      description: The files
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Trash'}
        application/xml:
          schema: {$ref: '#/components/schemas/Trash'}
    Restoration:
      description: What became of the files
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Restoration'}
        application/xml:
          schema: {$ref: '#/components/schemas/Restoration'}
    Trial:
      description: What was found
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Trial'}
        application/xml:
          schema: {$ref: '#/components/schemas/Trial'}
    Explanation:
      description: The answer
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Explanation'}
        application/xml:
          schema: {$ref: '#/components/schemas/Explanation'}
    PartitionPage:
      description: The page
      content:
        application/json:
          schema: {$ref: '#/components/schemas/PartitionPage'}
        application/xml:
          schema: {$ref: '#/components/schemas/PartitionPage'}
    Preview:
      description: What it matches in this zone
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Preview'}
        application/xml:
          schema: {$ref: '#/components/schemas/Preview'}
    Wadl:
      description: Always XML
      content:
        application/xml: {}
    Error:
      description: |
        400 bad input; 401 no valid token; 403 a read-only user's change;
        404 no such route, rule, member, task or object; 405 wrong method;
        409 at odds with the present state; 413 a body over skep.api.body.max.bytes;
        503 it did not happen and never will; 504 it may have happened.
        Only after 504 can anything have changed.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Error'}
        application/xml:
          schema: {$ref: '#/components/schemas/Message'}
    Policy:
      description: The policy
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Policy'}
        application/xml:
          schema: {$ref: '#/components/schemas/Policy'}
    Policies:
      description: The policies
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Policies'}
        application/xml:
          schema: {$ref: '#/components/schemas/Policies'}
    Run:
      description: The run
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Run'}
        application/xml:
          schema: {$ref: '#/components/schemas/Run'}
    Runs:
      description: The runs, without their rows
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Runs'}
        application/xml:
          schema: {$ref: '#/components/schemas/Runs'}
    RunStarted:
      description: The run. 202 while it is running; with `wait`, 200 once it has ended.
      headers:
        Location: {required: true, description: Where to follow it., schema: {type: string}}
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Run'}
        application/xml:
          schema: {$ref: '#/components/schemas/Run'}
    Listing:
      description: The databases, tables or partitions
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Listing'}
        application/xml:
          schema: {$ref: '#/components/schemas/Listing'}
    TableDescription:
      description: The table
      content:
        application/json:
          schema: {$ref: '#/components/schemas/TableDescription'}
        application/xml:
          schema: {$ref: '#/components/schemas/TableDescription'}
  schemas:
    HiveRule:
      type: object
      xml: {name: hiveRule}
      additionalProperties: false
      required: [dbNamePattern, tableNamePattern]
      properties:
        ruleIdentity: {type: string, description: Made up when absent.}
        dbNamePattern: {type: string, example: sales|hr*}
        tableNamePattern: {type: string, example: '*'}
        tableLocationPattern: {type: string, example: .*}
        membershipIdentity: {type: string}
        description: {type: string}
        zones: {$ref: '#/components/schemas/ZoneNames'}
        writers: {$ref: '#/components/schemas/Writers'}
        warning: {type: string, readOnly: true, description: Names a writer that has not joined.}
        active: {type: boolean, readOnly: true}
        waitingFor: {$ref: '#/components/schemas/WaitingFor'}
    PathRule:
      type: object
      xml: {name: pathRule}
      additionalProperties: false
      required: [roots]
      properties:
        ruleIdentity: {type: string, description: Made up when absent.}
        roots: {$ref: '#/components/schemas/Roots'}
        aliases: {$ref: '#/components/schemas/Aliases'}
        warning: {type: string, readOnly: true, description: Why it does not do all that it asks for.}
        storage: {type: string, enum: [auto, shared, separate, reachable], default: auto}
        files: {$ref: '#/components/schemas/Files'}
        description: {type: string}
        active: {type: boolean, readOnly: true}
        waitingFor: {$ref: '#/components/schemas/WaitingFor'}
    ZoneNames:
      type: array
      description: Empty means every zone.
      xml: {name: zones, wrapped: true}
      items: {type: string, xml: {name: zone}}
    Writers:
      type: array
      description: The zones that may write. Empty or absent means every zone of the rule.
      xml: {name: writers, wrapped: true}
      items: {type: string, xml: {name: zone}}
    Files:
      type: string
      enum: [none, mirror, copy]
      description: 'Absent means `none`. `copy` is taken as `mirror`, and is never given back.'
    Roots:
      type: object
      description: Each zone's root. In XML, a `root` element with a `zone` attribute for each.
      xml: {name: roots}
      additionalProperties: {type: string}
      example: {zone1: 'hdfs://east/warehouse', zone2: 'hdfs://west/warehouse'}
    WaitingFor:
      type: array
      description: The proxies that have not stored the change, as zone/name.
      readOnly: true
      xml: {wrapped: true}
      items: {type: string, xml: {name: proxy}}
    RuleZones:
      type: object
      additionalProperties: false
      required: [zones]
      properties:
        zones: {$ref: '#/components/schemas/ZoneNames'}
    RuleWriters:
      type: object
      additionalProperties: false
      required: [writers]
      properties:
        writers: {$ref: '#/components/schemas/Writers'}
        confirm: {type: boolean, description: Go on although files were changed in a new writer while it was read-only.}
    RuleFiles:
      type: object
      additionalProperties: false
      required: [files]
      properties:
        files: {$ref: '#/components/schemas/Files'}
    RuleRoots:
      type: object
      additionalProperties: false
      required: [roots]
      properties:
        roots: {$ref: '#/components/schemas/Roots'}
    HiveRules:
      type: object
      required: [hiveRules]
      properties:
        hiveRules: {$ref: '#/components/schemas/HiveRuleList'}
    HiveRuleList:
      type: array
      xml: {name: hiveRules, wrapped: true}
      items: {$ref: '#/components/schemas/HiveRule'}
    Aliases:
      type: object
      description: >-
        Other names of each zone's root. They need format 2.
        In XML each is `<alias zone="east">hdfs://nn1/w</alias>`.
      xml: {name: aliases}
      additionalProperties: {type: array, maxItems: 16, items: {type: string}}
    RuleAliases:
      type: object
      additionalProperties: false
      required: [aliases]
      properties:
        aliases: {$ref: '#/components/schemas/Aliases'}
    PathRules:
      type: object
      required: [pathRules]
      properties:
        pathRules: {$ref: '#/components/schemas/PathRuleList'}
    PathRuleList:
      type: array
      xml: {name: pathRules, wrapped: true}
      items: {$ref: '#/components/schemas/PathRule'}
    Zones:
      type: object
      required: [zones]
      properties:
        zones: {$ref: '#/components/schemas/ZoneList'}
    ZoneList:
      type: array
      xml: {name: zones, wrapped: true}
      items: {$ref: '#/components/schemas/Zone'}
    Proxies:
      type: object
      required: [proxies]
      properties:
        proxies: {$ref: '#/components/schemas/ProxyList'}
    ProxyList:
      type: array
      xml: {name: proxies, wrapped: true}
      items: {$ref: '#/components/schemas/Proxy'}
    Zone:
      type: object
      xml: {name: zone}
      required: [name, state, host, metastore, heartbeats, lag, lagSeconds, diverged, proxies]
      properties:
        name: {type: string}
        state:
          type: string
          enum: [starting, running, stale, halted, silent, unknown]
          description: What its host says, while that is `alive`.
        reason: {type: string, description: 'Why it is stale, halted or unknown.'}
        host: {type: string, enum: [alive, silent, unknown]}
        silentSeconds: {type: integer, description: For how long this host has found it silent.}
        metastore: {type: string, enum: [reachable, unreachable, unknown]}
        heartbeats: {type: boolean, description: 'False if its host sends none, as in an earlier release. Its state is then unknown.'}
        lagSeconds: {type: integer, description: How long the oldest change of its lag has waited. A host counts from its own start at most.}
        waiting: {type: integer, description: 'Changes that its metastore refuses for now, up to 1,000. Left out unless its host is alive.'}
        waitingChanges: {$ref: '#/components/schemas/Objects'}
        files: {$ref: '#/components/schemas/ZoneFiles'}
        follower: {$ref: '#/components/schemas/Follower'}
        divergedObjects: {$ref: '#/components/schemas/Objects'}
        lag: {type: integer, description: Agreed changes that the zone has not finished.}
        diverged: {type: integer}
        divergedTables:
          description: The tables that are diverged there, or hold something that is. Left out if nothing is diverged, or there are more than 1,000.
          type: array
          items:
            type: object
            properties:
              dbName: {type: string}
              tableName: {type: string}
        proxies: {$ref: '#/components/schemas/ProxyList'}
    Proxy:
      type: object
      xml: {name: proxy}
      required: [name, rulesVersion, state]
      properties:
        state: {type: string, enum: [alive, refusing, silent, unknown], description: 'Whether it is linked to its host. One that is refusing is linked, but reaches no metastore.'}
        name: {type: string}
        rulesVersion: {type: integer}
    FileScan:
      type: object
      xml: {name: scan}
      required: [scan, state]
      properties:
        scan: {type: integer, description: Counts from the start of the host.}
        state: {type: string, enum: [running, done, failed]}
        error: {type: string}
        folders: {type: integer, description: Those that are mirrored.}
        listings: {type: integer, description: How many listings its first look at them all took.}
        listingMs: {type: integer, description: How long that look took.}
        published: {type: integer, description: Folders whose changes it published.}
        deferred: {type: integer, description: Folders that it could not read or had to leave to a later scan.}
        held: {type: integer, description: Emptied folders that wait to be confirmed.}
    CatalogScan:
      type: object
      xml: {name: scan}
      required: [scan, state]
      properties:
        scan: {type: integer, description: Counts from the start of the host. It is 0 until one has ended.}
        state: {type: string, enum: [running, done, failed]}
        error: {type: string}
        compared: {type: integer, description: 'The databases, tables and functions that it compared.'}
        passedOver: {type: integer, description: Those that it left to a later scan.}
        held: {type: integer, description: The differences that the zone holds back now.}
        tookMs: {type: integer}
        ageSeconds: {type: integer, description: Since the last scan that got to its end began.}
    Confirmation:
      type: object
      xml: {name: confirmation}
      required: [confirmed]
      properties:
        confirmed: {type: integer, description: How many held differences will now be published.}
    Follower:
      type: object
      description: How a zone follows the writes that bypass the proxy. A zone that is not heard has none.
      required: [source]
      properties:
        source:
          type: string
          enum: [eventLog, scan, unknown, none]
          description: With `none`, the zone follows nothing, and the other members are left out.
        adopting: {type: boolean, description: It has yet to record the objects that a new rule covers.}
        logError: {type: string, description: Why the event log or its setting cannot be read.}
        error: {type: string, description: Why an object could not be compared or published.}
        pending: {type: integer, description: Objects that are yet to be compared or published.}
        behindEvents: {type: integer, description: Events that are yet to be read.}
        behindMs: {type: integer, description: The age of the oldest write that is known and not published.}
        heldCount: {type: integer, description: 'Counts them all. `held` lists up to 1000, or 20 within `zones`.'}
        held:
          type: array
          xml: {wrapped: true}
          items:
            type: object
            xml: {name: item}
            required: [object, reason, awaitsConfirmation]
            properties:
              object: {type: string, example: table sales.orders}
              kind: {type: string}
              db: {type: string}
              table: {type: string, nullable: true}
              partition: {type: string, nullable: true}
              name: {type: string, nullable: true}
              reason: {type: string}
              awaitsConfirmation: {type: boolean, description: Otherwise only a repair ends it.}
        lastScan: {$ref: '#/components/schemas/CatalogScan'}
        published: {type: integer, description: Changes since the start of the host. This and the rest are left out within `zones`.}
        gaps: {type: integer, description: How often the event log has lacked events since then.}
        event: {type: integer, description: The id of the last event that was read.}
    FileFaults:
      type: array
      xml: {wrapped: true}
      items:
        type: object
        xml: {name: item}
        required: [object, path, zone, fault, error]
        properties:
          object: {type: string, example: table sales.orders}
          db: {type: string}
          table: {type: string}
          path: {type: string, description: The folder.}
          zone: {type: string, description: The zone that has the fault.}
          fault: {type: string, enum: [unpublished, unlanded, unequal]}
          error: {type: string}
    ZoneFiles:
      type: object
      description: Left out unless its host is alive and mirrors files. It lists up to 20 faults.
      required: [waitingFiles, waitingBytes, faults, failing, scan]
      properties:
        waitingFiles: {type: integer}
        waitingBytes: {type: integer}
        faults: {type: integer}
        failing: {$ref: '#/components/schemas/FileFaults'}
        scan: {$ref: '#/components/schemas/FileScan'}
    Status:
      type: object
      xml: {name: status}
      required: [zone, state, order, incarnation, position, head, lag, zones, diverged]
      properties:
        fileCopies:
          type: object
          properties:
            running: {type: integer, description: Changes whose files are being fetched.}
            waitingChanges: {type: integer, description: 'Changes whose files have yet to land, those included.'}
            waitingFiles: {type: integer, description: Still to be copied into this zone.}
            waitingBytes: {type: integer}
            runningFiles: {type: integer, description: All that the running changes add.}
            runningBytes: {type: integer}
            bytesPerSecond: {type: integer, description: Over the last ten seconds.}
            secondsLeft: {type: integer, description: At that rate. Left out while nothing is being copied.}
            copiedBytes: {type: integer, description: Since the start of the host. So are the rest.}
            landedFiles: {type: integer}
            landedBytes: {type: integer}
            adoptedFiles: {type: integer, description: Those that were here already.}
            trashedFiles: {type: integer}
            conflicts: {type: integer}
            faults: {type: integer, description: Counts them all. `failing` lists up to 1000.}
            failing: {$ref: '#/components/schemas/FileFaults'}
            scan: {$ref: '#/components/schemas/FileScan'}
        zone: {type: string}
        state: {type: string, enum: [starting, running, stale, halted]}
        reason: {type: string}
        release: {type: string, description: Of the host.}
        order:
          type: string
          enum: [current, behind, unreachable]
          description: Unless `current`, the order may hold changes that `lag` does not count.
        incarnation: {type: integer, description: Rises each time a host takes the zone.}
        position: {type: integer}
        head: {type: integer}
        rulesVersion: {type: integer}
        activeRulesVersion: {type: integer}
        format: {type: integer, description: That of the order.}
        zonesToUpgrade:
          type: array
          description: The zones that do not read this release's newest format. Absent if all do.
          xml: {wrapped: true}
          items: {type: string, xml: {name: zone}}
        openClaims: {type: integer}
        changes: {type: integer, description: 'How many were agreed so far, from all zones.'}
        metastore: {type: string, enum: [reachable, unreachable, unknown]}
        lag: {type: integer}
        zones: {$ref: '#/components/schemas/ZoneList'}
        diverged: {$ref: '#/components/schemas/Objects'}
        incomplete: {$ref: '#/components/schemas/IncompleteTables'}
        conflicts: {$ref: '#/components/schemas/Conflicts'}
        waiting: {$ref: '#/components/schemas/Objects'}
        inDoubt: {$ref: '#/components/schemas/Objects'}
        restored: {$ref: '#/components/schemas/Objects'}
        events:
          type: object
          required: [oldest, next]
          properties:
            oldest: {type: integer, description: The id of the oldest event that is kept.}
            next: {type: integer, description: The id that the next event will get.}
        sinks:
          type: array
          xml: {wrapped: true}
          items:
            type: object
            xml: {name: sink}
            required: [name, backlog, delivered]
            properties:
              name: {type: string}
              backlog: {type: integer, description: Events that it has yet to take.}
              delivered: {type: integer, description: Since this host started.}
              error: {type: string, description: Why its last delivery failed.}
        follower: {$ref: '#/components/schemas/Follower'}
        governance: {$ref: '#/components/schemas/GovernanceSteps'}
    IncompleteTables:
      type: array
      description: The tables with partitions that some zone does not get, because no path rule takes them there, or because the task that added the table has not copied them.
      xml: {wrapped: true}
      items:
        type: object
        xml: {name: item}
        required: [object, db, table, partitions, missingIn, reason]
        properties:
          object: {type: string, example: table sales.orders}
          kind: {type: string, enum: [table]}
          db: {type: string}
          table: {type: string}
          partition: {type: string, nullable: true}
          name: {type: string, nullable: true}
          partitions: {type: integer, description: How many no path rule takes to every zone.}
          truncated: {type: boolean, description: 'It has more than the 1,000 such partitions that are counted.'}
          missingIn: {type: array, xml: {wrapped: true}, items: {type: string, xml: {name: item}}}
          reason: {type: string, description: It names the path rules or the transfer that would mend it.}
    Conflicts:
      type: array
      description: The first 1,000 tables and partitions that two zones wrote at once, so that their rows may be wrong, although they are equal in every zone.
      xml: {wrapped: true}
      items:
        type: object
        xml: {name: item}
        required: [object, db, table, kinds, zone, reason]
        properties:
          object: {type: string, example: table sales.orders}
          kind: {type: string, enum: [table, partition]}
          db: {type: string}
          table: {type: string}
          partition: {type: string, nullable: true}
          name: {type: string, nullable: true}
          kinds:
            type: array
            xml: {wrapped: true}
            items: {type: string, xml: {name: item}, enum: [overwrites, truncation, emptyFolder, landing, equalFiles, lostIndex, fork]}
          zone: {type: string, description: The zone that found its last conflict.}
          time: {type: integer, description: 'When that was published, in milliseconds since 1970.'}
          reason: {type: string, description: 'What happened, and whose rows were kept.'}
    GovernanceSteps:
      type: array
      description: The outcome of each Ranger or Atlas step.
      xml: {wrapped: true}
      items:
        type: object
        xml: {name: outcome}
        required: [owner, system, step, state, time]
        properties:
          owner: {type: string, example: rule sales}
          system: {type: string, enum: [ranger, atlas]}
          step: {type: string, enum: [export, import]}
          state: {type: string, enum: [done, retrying, failed]}
          time: {type: integer, description: Milliseconds since 1970.}
          error: {type: string}
          counts:
            type: object
            description: Those of exported, general, created, updated, deleted, refused, withheld, unfollowed and imported that apply.
            additionalProperties: {type: integer}
    EventPage:
      type: object
      xml: {name: eventPage}
      required: [events, next]
      properties:
        next: {type: integer, description: The `from` of the next page.}
        events:
          type: array
          xml: {wrapped: true}
          items:
            type: object
            xml: {name: event}
            required: [id, time, origin, kind, action, statement]
            properties:
              id: {type: integer}
              time: {type: integer, description: Milliseconds since 1970.}
              origin: {type: string, description: The zone that made the change.}
              db: {type: string, nullable: true, description: Null when the kind is `all`.}
              table: {type: string, nullable: true}
              kind:
                type: string
                enum: [create, drop, rename, alter, partitions, insert, statistics, repair, restore, all]
              action: {type: string, enum: [invalidate, refresh]}
              statement: {type: string, example: REFRESH `sales`.`orders`}
    Objects:
      type: array
      xml: {wrapped: true}
      items:
        type: object
        xml: {name: item}
        required: [object]
        properties:
          object: {type: string, example: table sales.orders}
          kind: {type: string}
          db: {type: string}
          table: {type: string}
          partition: {type: string}
          name: {type: string}
          reason: {type: string}
          waitedMs: {type: integer, description: 'In `waiting`: for how long this host has had its change refused.'}
    Task:
      type: object
      xml: {name: task}
      description: It also repeats the parameters that started it, with their defaults.
      required: [taskIdentity, type, state, startedBy, startedAt, elapsedMs, progress, zones, counts]
      properties:
        taskIdentity: {type: string, description: The same in every zone.}
        type: {type: string, enum: [check, repair, transfer]}
        state: {type: string, enum: [running, done, failed]}
        consistent: {type: boolean, description: Of a check or transfer that has ended.}
        error: {type: string}
        cancelled: {type: boolean, description: 'While the task is still running, it is stopping.'}
        plan: {type: string, description: The dry run that a repair is bound to.}
        hiveRules:
          type: array
          description: Of a check of everything, the rules that there were.
          xml: {wrapped: true}
          items: {type: string, xml: {name: hiveRule}}
        absent: {type: boolean, description: No zone replicates anything that the task is about.}
        needsConfirmation: {type: boolean}
        scheduled: {type: boolean}
        startedBy: {type: string}
        startedAt: {type: integer, description: Milliseconds since 1970.}
        elapsedMs: {type: integer}
        progress:
          type: object
          required: [phase, done, total, objects]
          properties:
            phase: {type: string}
            done: {type: integer}
            total: {type: integer, description: It grows as objects are found.}
            objects: {type: integer, description: Read so far.}
            files: {type: integer, description: Copied so far. This and the next three are there only if the task copies files.}
            totalFiles: {type: integer, description: It grows as files are found.}
            bytes: {type: integer}
            totalBytes: {type: integer}
            bytesPerSecond: {type: integer, description: Since it began to repair. This and the next are there only while it repairs.}
            secondsLeft: {type: integer, description: An estimate.}
        zones:
          type: array
          xml: {wrapped: true}
          items:
            type: object
            xml: {name: zone}
            required: [name, state]
            properties:
              name: {type: string}
              state: {type: string, enum: [checked, unchecked]}
              reason: {type: string}
        counts:
          type: object
          description: The diffs of each state.
          required: [missing, extra, different, failed]
          additionalProperties: {type: integer}
        notReplicated:
          type: array
          description: The first 200 of each zone's databases and tables that match a Hive rule but stay there, of the views that read a table which a zone lacks, and of what a zone's version of Hive cannot hold.
          xml: {wrapped: true}
          items:
            type: object
            xml: {name: item}
            properties:
              db: {type: string}
              table: {type: string, nullable: true}
              zone: {type: string, description: The zone that has the object.}
              reason: {type: string}
        notReplicatedCount: {type: integer, description: 'How many there are, listed or not.'}
        notCompared:
          type: array
          description: The kinds of thing that the task did not compare.
          xml: {wrapped: true}
          items: {type: string, xml: {name: item}}
        incomplete: {$ref: '#/components/schemas/IncompleteTables'}
        conflicts: {$ref: '#/components/schemas/Conflicts'}
        truncated: {type: boolean, description: 'The counts are whole, but only 10,000 diffs are kept.'}
        diffs: {$ref: '#/components/schemas/Diffs'}
    Tasks:
      type: object
      required: [tasks]
      properties:
        tasks: {$ref: '#/components/schemas/TaskList'}
    TaskList:
      type: array
      xml: {name: tasks, wrapped: true}
      items: {$ref: '#/components/schemas/Task'}
    ReportPage:
      type: object
      xml: {name: reportPage}
      required: [taskIdentity, page, pageSize, total, diffs]
      properties:
        taskIdentity: {type: string}
        page: {type: integer}
        pageSize: {type: integer}
        total: {type: integer, description: Diffs in all pages.}
        diffs: {$ref: '#/components/schemas/Diffs'}
    Diffs:
      type: array
      xml: {name: diffs, wrapped: true}
      items:
        type: object
        xml: {name: diff}
        description: One that is undone has no zone, and if it stands for whole rules no kind or db.
        required: [object, state]
        properties:
          zone: {type: string}
          object: {type: string, example: partition sales.orders/day=1}
          kind:
            type: string
            enum: [database, function, table, partition, index, constraint, statistics, grant, procedure, package]
          db: {type: string}
          table: {type: string, nullable: true}
          partition: {type: string, nullable: true}
          name: {type: string, nullable: true}
          state: {type: string, enum: [missing, extra, different, failed, spared, undone, unconfirmed]}
          fingerprint: {type: string, description: 'Of a removal in a plan: stands for the object as it was.'}
          needsConfirmation: {type: boolean}
          action: {type: string, enum: [add, remove, update]}
          reason: {type: string}
          folder: {type: string, description: "Where the object's files are in this diff's zone, if the diff is about them."}
          fileCounts:
            type: object
            required: [missing, extra, different, bytes]
            properties:
              missing: {type: integer}
              extra: {type: integer}
              different: {type: integer}
              bytes: {type: integer, description: 'Of the missing and different files, in the truth zone.'}
          files:
            type: array
            description: The first 10 of each state.
            xml: {wrapped: true}
            items:
              type: object
              xml: {name: file}
              required: [name, state]
              properties:
                name: {type: string, description: Below the folder.}
                state: {type: string, enum: [missing, extra, different]}
                expectedBytes: {type: integer}
                foundBytes: {type: integer}
          fields:
            type: array
            xml: {wrapped: true}
            items:
              type: object
              xml: {name: field}
              required: [field]
              properties:
                field: {type: string, example: sd.location}
                expected: {description: In the truth zone.}
                found: {description: In this diff's zone.}
    Schedule:
      type: object
      xml: {name: schedule}
      required: [ruleIdentity, intervalSeconds, simpleCheck]
      properties:
        ruleIdentity: {type: string}
        intervalSeconds: {type: integer}
        simpleCheck: {type: boolean}
        zone: {type: string, description: The zone that starts the checks.}
    Schedules:
      type: object
      required: [schedules]
      properties:
        schedules: {$ref: '#/components/schemas/ScheduleList'}
    ScheduleList:
      type: array
      xml: {name: schedules, wrapped: true}
      items: {$ref: '#/components/schemas/Schedule'}
    Directory:
      type: object
      xml: {name: hiveReplicatedDirectoryDTO}
      required:
        [rd, propertiesDTO, consistencyTaskId, consistencyStatus, lastConsistencyCheck, consistencyPending]
      properties:
        rd:
          type: object
          required: [path, paths]
          properties:
            path: {type: string, description: In this zone.}
            paths: {$ref: '#/components/schemas/Paths'}
        propertiesDTO:
          type: object
          description: Its properties are dbName, tableName, ruleIdentity and pathRuleIdentity.
          properties:
            properties: {$ref: '#/components/schemas/Map'}
        consistencyTaskId: {type: string, description: The last check that covered it; or empty.}
        consistencyStatus: {type: string, enum: [CONSISTENT, INCONSISTENT, UNKNOWN]}
        lastConsistencyCheck: {type: integer, description: Milliseconds since 1970; or 0.}
        consistencyPending: {type: boolean}
    Directories:
      type: object
      required: [hiveReplicatedDirectoryDTOList]
      properties:
        hiveReplicatedDirectoryDTOList: {$ref: '#/components/schemas/DirectoryList'}
    DirectoryList:
      type: array
      xml: {name: hiveReplicatedDirectoryDTOList, wrapped: true}
      items: {$ref: '#/components/schemas/Directory'}
    Paths:
      type: object
      description: By zone. In XML, a `path` element with a `zone` attribute for each.
      additionalProperties: {type: string}
    Map:
      type: object
      description: In XML, an `entry` element with a `key` and a `value` for each.
      additionalProperties: {type: string}
    Summary:
      type: object
      xml: {name: summary}
      required: [ruleIdentity, databases, tables]
      properties:
        ruleIdentity: {type: string}
        databases: {type: integer}
        tables: {type: integer}
    Databases:
      type: object
      required: [databases]
      properties:
        databases: {$ref: '#/components/schemas/DatabaseNames'}
    DatabaseNames:
      type: array
      xml: {name: databases, wrapped: true}
      items: {type: string, xml: {name: database}}
    Tables:
      type: object
      required: [tables]
      properties:
        tables: {$ref: '#/components/schemas/TableNames'}
    TableNames:
      type: array
      xml: {name: tables, wrapped: true}
      items: {type: string, xml: {name: table}}
    Database:
      type: object
      xml: {name: database}
      description: With the fields of Hive's Database.
      required: [name]
      properties:
        name: {type: string}
        locationUri: {type: string}
        parameters: {$ref: '#/components/schemas/Map'}
    Table:
      type: object
      xml: {name: table}
      description: With the fields of Hive's Table.
      required: [dbName, tableName]
      properties:
        dbName: {type: string}
        tableName: {type: string}
        tableType: {type: string}
        sd: {type: object}
        parameters: {$ref: '#/components/schemas/Map'}
    PartitionPage:
      type: object
      xml: {name: partitionPage}
      required: [total, partitions]
      properties:
        total: {type: integer, description: Names in all pages.}
        partitions:
          type: array
          xml: {wrapped: true}
          items: {type: string, xml: {name: item}}
    Preview:
      type: object
      xml: {name: preview}
      required: [databases, tables, first]
      properties:
        databases: {type: integer}
        tables: {type: integer}
        first:
          type: array
          description: Up to 25 of the tables, without hiveRules.
          xml: {wrapped: true}
          items: {$ref: '#/components/schemas/Explanation'}
    ZoneDiagnosis:
      type: object
      xml: {name: diagnosis}
      required: [databases, acidSettings, metastores]
      properties:
        databases: {type: array, items: {type: string}}
        acidSettings: {type: array, items: {type: string}}
        eventLog:
          type: object
          required: [isOn, isGuarded, setting, listener]
          properties:
            isOn: {type: boolean}
            isGuarded: {type: boolean, description: Only a proxy user of Hadoop's may read it.}
            setting: {type: string, description: The metastore's setting that turns it on.}
            listener: {type: string, description: The class to name there.}
            lastEvent: {type: integer, description: If it is on and could be read.}
            error: {type: string, description: If it is on and could not.}
        user: {type: string, description: Of Skep's own calls. Absent if that is the metastore's own.}
        metastores: {type: integer, description: How many this zone has. One was asked.}
    DatabaseDiagnosis:
      type: object
      xml: {name: diagnosis}
      required: [dbName, acidByDefault]
      properties:
        dbName: {type: string}
        acidByDefault: {type: boolean}
        partitionDiscovery:
          type: object
          description: Absent if the metastore has no such task for this database.
          required: [setting, runs, tables]
          properties:
            setting: {type: string, description: The one that names the task.}
            runs: {type: boolean, description: False without housekeeping threads.}
            tables: {type: array, maxItems: 50, items: {type: object, required: [tableName, hasRetention]}}
    Trial:
      type: object
      xml: {name: trial}
      required: [dbName, copiesFiles]
      properties:
        dbName: {type: string}
        path: {type: string, description: Absent if nothing replicates in the database's folder.}
        refusedBy: {type: string, enum: [metastore, storage], description: Absent if it could write.}
        reason: {type: string}
        copiesFiles: {type: boolean, description: Whether the host tried a file of its own there too.}
        copyError: {type: string}
        otherRoots:
          type: array
          description: With pathRule, the roots from which this zone fetches files.
          xml: {wrapped: true}
          items:
            type: object
            xml: {name: root}
            required: [zone, path]
            properties:
              zone: {type: string}
              path: {type: string}
              isMissing: {type: boolean}
              error: {type: string, description: Why the host cannot list it.}
    Trash:
      type: object
      xml: {name: trash}
      required: [files, totalFiles, totalBytes, faults]
      properties:
        files:
          type: array
          description: The newest first.
          xml: {wrapped: true}
          items:
            type: object
            xml: {name: file}
            required: [batch, trashedAt, path, bytes]
            properties:
              batch: {type: string}
              trashedAt: {type: integer, description: Milliseconds since 1970.}
              path: {type: string, description: Where it was.}
              bytes: {type: integer}
        totalFiles: {type: integer, description: With those beyond the limit.}
        totalBytes: {type: integer}
        faults:
          type: array
          description: The roots whose trash could not be read.
          xml: {wrapped: true}
          items:
            type: object
            xml: {name: fault}
            required: [root, reason]
            properties:
              root: {type: string}
              reason: {type: string}
    Restoration:
      type: object
      xml: {name: restoration}
      required: [batch, restored, bytes, renamed, left, failed, files]
      properties:
        batch: {type: string}
        restored: {type: integer, description: With the renamed ones.}
        bytes: {type: integer}
        renamed: {type: integer}
        left: {type: integer, description: Files without rows whose names are taken.}
        failed: {type: integer}
        files:
          type: array
          description: Up to 1,000 of those that are not back under their own names.
          xml: {wrapped: true}
          items:
            type: object
            xml: {name: file}
            required: [path, state]
            properties:
              path: {type: string}
              state: {type: string, enum: [renamed, left, failed]}
              restoredAs: {type: string}
              reason: {type: string}
    Explanation:
      type: object
      xml: {name: explanation}
      required: [object, exists, replicates, reason, zones]
      properties:
        object: {type: string}
        exists: {type: boolean, description: In this zone.}
        replicates: {type: boolean}
        reason: {type: string}
        hiveRules:
          type: array
          xml: {wrapped: true}
          items: {type: string, xml: {name: hiveRule}}
        zones:
          type: array
          xml: {wrapped: true}
          items: {type: string, xml: {name: zone}}
        writers:
          type: array
          description: The zones that may write it. Absent if all may, and empty if none may.
          xml: {wrapped: true}
          items: {type: string, xml: {name: zone}}
        location: {type: string}
        pathRuleIdentity: {type: string}
        paths: {$ref: '#/components/schemas/Paths'}
    Error:
      type: object
      required: [error]
      properties:
        error: {$ref: '#/components/schemas/Message'}
    Message:
      type: string
      xml: {name: error}
    Policy:
      type: object
      xml: {name: policy}
      description: docs/policies.md says what each field does. A new policy needs a name.
      additionalProperties: false
      required: [dbName]
      properties:
        name: {type: string}
        description: {type: string}
        source: {type: string}
        target: {type: string}
        series: {type: string}
        schedule: {type: string}
        timeZone: {type: string}
        paused: {type: boolean}
        dbName: {type: string}
        tableName: {type: string}
        excludeDbName: {type: string}
        excludeTableName: {type: string}
        partitionValues: {type: string}
        datePatterns: {type: string}
        from: {type: string}
        to: {type: string}
        proxied: {type: boolean}
        sourceRoot: {type: string}
        destination: {type: string}
        separateStorage: {type: boolean}
        forceOverwrite: {type: boolean}
        batchSize: {type: integer, minimum: 1, maximum: 2147483647}
        parallel: {type: integer, minimum: 1, maximum: 64, default: 4}
        ranger: {type: boolean}
        rangerReadOnly: {type: boolean}
        atlas: {type: boolean}
        metadataOnly: {type: boolean}
        excludeFiles: {type: array, xml: {wrapped: true}, items: {type: string, xml: {name: pattern}}}
        bytesPerSecond: {type: integer, minimum: 0, maximum: 2147483647}
        deleteFiles: {type: boolean}
        useCommand: {type: boolean}
        nextRunAt: {type: integer, readOnly: true, description: Milliseconds since 1970.}
        lastRun: {readOnly: true, allOf: [{$ref: '#/components/schemas/Run'}]}
    Policies:
      type: object
      required: [policies]
      properties:
        policies: {type: array, items: {$ref: '#/components/schemas/Policy'}}
    Run:
      type: object
      xml: {name: run}
      required: [runIdentity, type, state, trigger, dryRun, startedAt, elapsedMs]
      properties:
        runIdentity: {type: string}
        type: {type: string, enum: [dump, load, copy]}
        policy: {type: string}
        state: {type: string, enum: [running, done, failed]}
        trigger: {type: string, enum: [request, schedule]}
        dryRun: {type: boolean}
        cancelled: {type: boolean}
        startedAt: {type: integer, description: Milliseconds since 1970.}
        elapsedMs: {type: integer}
        error: {type: string}
        interruptions: {type: integer, description: How often its host stopped while it ran.}
        request: {type: object, description: The policy as it was run.}
        dump: {$ref: '#/components/schemas/RunReport'}
        load: {$ref: '#/components/schemas/RunReport'}
        governance: {$ref: '#/components/schemas/GovernanceSteps'}
        files:
          type: object
          properties:
            copied: {type: integer}
            bytes: {type: integer}
            trashed: {type: integer}
    RunReport:
      type: object
      required: [counts, progress]
      properties:
        sequence: {type: integer}
        bootstrap: {type: boolean}
        resumed: {type: boolean}
        databases: {type: array, items: {type: string}}
        trashRoot: {type: string, description: The root under which a load has moved files to the trash.}
        sourceRoots: {type: array, items: {type: string}}
        destination: {type: string}
        progress: {type: object, description: 'Its phase, with done and total.'}
        counts: {type: object, additionalProperties: {type: integer}}
        rows: {type: array, items: {type: object, required: [object, state]}}
        truncated: {type: boolean}
    Runs:
      type: object
      required: [runs]
      properties:
        runs: {type: array, items: {$ref: '#/components/schemas/Run'}}
    Listing:
      type: object
      properties:
        databases: {type: array, items: {type: string}}
        tables: {type: array, items: {type: object, required: [name, type]}}
        partitions: {type: array, items: {type: object, required: [name, values, location]}}
        total: {type: integer, description: The chosen partitions on all pages.}
        unparsed: {type: array, items: {type: string}, description: The first 100.}
        unparsedTotal: {type: integer}
        warning: {type: string, description: A sample shows that computed locations are wrong.}
    TableDescription:
      type: object
      required: [dbName, tableName, type, location, format, columns, partitionKeys]
      properties:
        dbName: {type: string}
        tableName: {type: string}
        type: {type: string, nullable: true}
        location: {type: string, nullable: true}
        format: {type: string, nullable: true}
        inputFormat: {type: string, nullable: true}
        outputFormat: {type: string, nullable: true}
        serde: {type: string, nullable: true}
        viewText: {type: string, nullable: true}
        columns: {type: array, items: {type: object, required: [name, type]}}
        partitionKeys: {type: array, items: {type: object, required: [name, type]}}
