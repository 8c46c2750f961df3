# Cooks the sample logs that the chart puts under /samples.
#
#   kubectl apply -f examples/kubernetes/cook.yaml
#   kubectl wait --for=condition=Complete --timeout=5m scopejob/cook
#   orrery fs cat /out/traffic.csv
apiVersion: orrery.dev/v1alpha1
kind: ScopeJob
metadata:
  name: cook
spec:
  tokens: 2
  # Data this small would otherwise be one vertex.
  partitions: 4
  parameters:
    since: "2026-12-01"
  script: |
    DECLARE EXTERNAL @since DateTime = new DateTime(2026, 12, 1);

    // `day` comes from each file's path, so the filter on it keeps older files from being opened.
    @logged =
        EXTRACT request string, at DateTime, account int?, url string, status int, ms int, day DateTime
        FROM "/samples/logs/{day:yyyy}-{day:MM}-{day:dd}/{*}.tsv"
        USING Extractors.Tsv();

    @accounts =
        EXTRACT account int, plan string, since DateTime, region string
        FROM "/samples/accounts/{region}.csv"
        USING Extractors.Csv(skipFirstNRows: 1);

    // A retried request is logged by two servers. Keep its first line.
    @numbered =
        SELECT account, status, ms,
               url.Split('?')[0].Split('/')[1].ToLower() AS section,
               ROW_NUMBER() OVER (PARTITION BY request ORDER BY at) AS copy
        FROM @logged
        WHERE day >= @since AND !url.StartsWith("/healthz");

    @requests =
        SELECT r.section, a.plan ?? "visitor" AS plan, a.region, r.status, r.ms
        FROM @numbered AS r
             LEFT OUTER JOIN @accounts AS a ON r.account == a.account
        WHERE r.copy == 1;

    @traffic =
        SELECT section, plan,
               COUNT(*) AS requests,
               COUNT(DISTINCT region) AS regions,
               SUM(status >= 500 ? 1 : 0) AS failures,
               Math.Round(AVG((double) ms) ?? 0, 1) AS meanMs
        FROM @requests
        GROUP BY section, plan;

    OUTPUT @traffic
    TO "/out/traffic.csv"
    ORDER BY requests DESC, section, plan
    USING Outputters.Csv(outputHeader: true);
