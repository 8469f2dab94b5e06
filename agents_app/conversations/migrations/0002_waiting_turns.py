from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('conversations', '0001_initial'),
    ]

    operations = [
        migrations.AlterField(
            model_name='conversation',
            name='progress',
            field=models.CharField(choices=[('idle', 'Idle'), ('begun', 'Begun'), ('recorded', 'Recorded'), ('waiting', 'Waiting')], default='idle', max_length=10),
        ),
    ]
